// Carries one source from its image to the destination's, and computes on each element as it moves.
// LANES is 1, and operands are addressed by box and move.

#include "box.cl"

#if MOVES_QUADS
typedef union {
#else
typedef struct {
#endif
  WORDS_OF(LEAD) src[SRC_IMAGE_VECTORS];
  DST_WORDS_T dst[DST_IMAGE_VECTORS];
} images_t;

#include "box_results.cl"

#define COMPUTE_MOVE(result)                                                      \
  sources_t sources = load_sources(SOURCE_ARGS, box, move, 1);                    \
  LEAD_OF(sources) = MOVED_FROM(SRC, ELEMENTS(LEAD, images->src), TYPE_OF(LEAD)); \
  result = FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(box, move, 1))

// Reads go out in batches, since a compiler will not move one past a write. Long ones hold other groups' loads up.
#define MOVES_IN_FLIGHT (COMPUTES_MOVING ? 4 : 2)
#define FOR_EACH_IN_FLIGHT UNROLL for (uint i = 0, move = first; i < MOVES_IN_FLIGHT; i++, move++) if (move < SRC_MOVES)

INLINE void carry(__local images_t *images, INDEX_T box, uint item, SOURCE_PARAMS FUSED_OPS_PARAMS) {
  task_t task;
  if (item < SRC_BUSY_ITEMS) {
    FILL_FROM_LEAD(images->src);
  }
  clear_padding(images, box, item);
  barrier(CLK_LOCAL_MEM_FENCE);

#if MOVES_QUADS
  // The images share their memory, so work-items hold their results, four to a word, until all have read.
  uint held[SRC_MOVES / 4] = NOT_YET_SET;
  int results[4];
  FOR_EACH_MOVE(SRC, 1) {
    COMPUTE_MOVE(results[move % 4]);
    if (move % 4 == 3) held[move / 4] = pack_quad(results, DST_IS_SIGNED);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_MOVE(SRC, 4) if (HAS_MOVE(SRC)) QUAD_TO(SRC, images->dst) = held[move / 4];
#else
  if (item < SRC_MOVING_ITEMS) UNROLL_ON_GPU for (uint first = 0; first < SRC_MOVES; first += MOVES_IN_FLIGHT) {
    DST_DATA_T results[MOVES_IN_FLIGHT];
    FOR_EACH_IN_FLIGHT {
      COMPUTE_MOVE(results[i]);
    }
    FOR_EACH_IN_FLIGHT if (HAS_MOVE(SRC)) MOVED_TO(SRC, ELEMENTS(DST, images->dst)) = results[i];
  }
#endif
}
