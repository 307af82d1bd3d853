// Carries one source to a destination of bytes in one image, and computes on each element as it moves.
// Work-items hold their results in registers, four to a word, until all have read.
// LANES is 1, and operands are addressed by box and move.

#include "box.cl"

typedef union {
  WORDS_OF(LEAD) src[SRC_IMAGE_VECTORS];
  DST_WORDS_T dst[DST_IMAGE_VECTORS];
} images_t;

INLINE void carry(__local images_t *images, INDEX_T box, uint item, SOURCE_PARAMS FUSED_OPS_PARAMS) {
  task_t task;
  if (item < SRC_BUSY_ITEMS) {
    FILL_FROM_LEAD(images->src);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  uint held[SRC_MOVES / 4] = NOT_YET_SET;
  int results[4];
  FOR_EACH_MOVE(SRC, 1) {
    sources_t sources = load_sources(SOURCE_ARGS, box, move, 1);
    LEAD_OF(sources) = MOVED_FROM(SRC, ELEMENTS(LEAD, images->src));
    results[move % 4] = FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(box, move, 1));
    if (move % 4 == 3) held[move / 4] = pack_quad(results, DST_IS_SIGNED);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_MOVE(SRC, 4) if (HAS_MOVE(SRC)) QUAD_TO(SRC, images->dst) = held[move / 4];
}

// Writes an aligned vector, or one element if count is 1.
INLINE void write_out(__local images_t *images, uint slot, uint early, INDEX_T at, int count, SOURCE_PARAMS, __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS) {
  if (count == NVECT) STORE_DST_WORDS(VECTOR_AT(DST, images->dst), dst + at);
  else dst[at] = ELEMENTS(DST, images->dst)[slot - early];
}
