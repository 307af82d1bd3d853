// Carries one source from its image to the destination's, and computes on each element as it moves.
// LANES is 1, and operands are addressed by box and move.

#include "box.cl"

// Reads go out in batches, since a compiler will not move one past a write. Long ones hold other groups' loads up.
#define MOVES_IN_FLIGHT (COMPUTES_MOVING ? 4 : 2)
#define FOR_EACH_IN_FLIGHT UNROLL for (uint i = 0, move = first; i < MOVES_IN_FLIGHT; i++, move++) if (move < SRC_MOVES)

typedef struct {
  WORDS_OF(LEAD) src[SRC_IMAGE_VECTORS];
  DST_WORDS_T dst[DST_IMAGE_VECTORS];
} images_t;

INLINE void carry(__local images_t *images, INDEX_T box, uint item, SOURCE_PARAMS FUSED_OPS_PARAMS) {
  task_t task;
  if (item < SRC_BUSY_ITEMS) {
    FILL_FROM_LEAD(images->src);
  }
  // Nothing moves into the destination's padding.
  if (DST_IS_PADDED) FOR_EACH_TASK(1, DST_IMAGE_VECTORS, BOX_GROUP_SIZE) images->dst[task.place] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  if (item < SRC_MOVING_ITEMS) UNROLL_ON_GPU for (uint first = 0; first < SRC_MOVES; first += MOVES_IN_FLIGHT) {
    DST_DATA_T results[MOVES_IN_FLIGHT];
    FOR_EACH_IN_FLIGHT {
      sources_t sources = load_sources(SOURCE_ARGS, box, move, 1);
      LEAD_OF(sources) = MOVED_FROM(SRC, ELEMENTS(LEAD, images->src));
      results[i] = FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(box, move, 1));
    }
    FOR_EACH_IN_FLIGHT if (HAS_MOVE(SRC)) MOVED_TO(SRC, ELEMENTS(DST, images->dst)) = results[i];
  }
}

// Writes an aligned vector, or one element if count is 1.
INLINE void write_out(__local images_t *images, uint slot, uint early, INDEX_T at, int count, SOURCE_PARAMS, __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS) {
  if (count == NVECT) STORE_DST_WORDS(WORDS(DST, images->dst, slot), dst + at);
  else dst[at] = ELEMENTS(DST, images->dst)[slot];
}
