// A box's images in local memory, and the ways into, between and out of them.
//
// The first source that goes through boxes has image 0, and a second has image 1. With
// COMPUTES_FIRST, image 0 holds their result instead, which halves the moves.

#include "sources.cl"

#define HAS_IMAGE1 (SRC0_TILED && SRC1_TILED && !COMPUTES_FIRST)
#define MOVES_IN_FLIGHT 8

#if SRC0_TILED
#define IN_IMAGE0 src0
#else
#define IN_IMAGE0 src1
#endif

typedef struct {
  VEC(IMAGE0_T) src0[SRC_IMAGE_VECTORS], dst0[DST_IMAGE_VECTORS];
#if HAS_IMAGE1
  VEC(IMAGE1_T) src1[SRC_IMAGE_VECTORS], dst1[DST_IMAGE_VECTORS];
#endif
} images_t;

#define ELEMENTS(n, image) ((__local IMAGE##n##_T *)(image))
#define WORDS(n, image, slot) (*(__local IMAGE##n##_WORDS_T *)(ELEMENTS(n, image) + (slot)))
#define AS_WORDS(n, x) PASTE(as_, IMAGE##n##_WORDS_T, )(x)
#define LANES_AT(n, image, slot, count) \
  ((count) == NVECT ? AS(IMAGE##n##_T, WORDS(n, image, slot)) : (VEC(IMAGE##n##_T))(ELEMENTS(n, image)[slot]))

INLINE sources_t fetch(SOURCE_PARAMS, INDEX_T at) {
  sources_t sources;
#if SRC0_TILED
  sources.src0 = load_src0_run(src0, 0, at, lanes_before(at, SRC_ELEMENTS));
#endif
#if SRC1_TILED
  sources.src1 = load_src1_run(src1, 0, at, lanes_before(at, SRC_ELEMENTS));
#endif
  return sources;
}

INLINE void stash(__local images_t *images, uint slot, sources_t sources) {
#if COMPUTES_FIRST
  WORDS(0, images->src0, slot) = AS_WORDS(0, FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(0, 0, 0)));
#else
  WORDS(0, images->src0, slot) = AS_WORDS(0, sources.IN_IMAGE0);
#endif
#if HAS_IMAGE1
  WORDS(1, images->src1, slot) = AS_WORDS(1, sources.src1);
#endif
}

// Makes one work-item's moves. Reads go out in batches, since a compiler will not move one past a write.
INLINE void move_across(__local images_t *images, uint item, uint from, uint to) {
  UNROLL_ON_GPU for (uint first = 0; first < MOVES; first += MOVES_IN_FLIGHT) {
    IMAGE0_T held0[MOVES_IN_FLIGHT];
#if HAS_IMAGE1
    IMAGE1_T held1[MOVES_IN_FLIGHT];
#endif
    UNROLL for (uint i = 0; i < MOVES_IN_FLIGHT; i++) if (first + i < MOVES && HAS_MOVE(item, first + i)) {
      held0[i] = (ELEMENTS(0, images->src0) + from)[MOVE_FROM(first + i)];
#if HAS_IMAGE1
      held1[i] = (ELEMENTS(1, images->src1) + from)[MOVE_FROM(first + i)];
#endif
    }
    UNROLL for (uint i = 0; i < MOVES_IN_FLIGHT; i++) if (first + i < MOVES && HAS_MOVE(item, first + i)) {
      (ELEMENTS(0, images->dst0) + to)[MOVE_TO(first + i)] = held0[i];
#if HAS_IMAGE1
      (ELEMENTS(1, images->dst1) + to)[MOVE_TO(first + i)] = held1[i];
#endif
    }
  }
}

// Writes an aligned vector, or one element if count is 1.
INLINE void write_out(__local images_t *images, uint slot, INDEX_T at, int count, SOURCE_PARAMS, __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS) {
#if COMPUTES_FIRST
  store_dst(dst, 0, at, count, LANES_AT(0, images->dst0, slot, count));
#else
  sources_t sources = load_sources(SOURCE_ARGS, 0, at, count);
  sources.IN_IMAGE0 = LANES_AT(0, images->dst0, slot, count);
#if HAS_IMAGE1
  sources.src1 = LANES_AT(1, images->dst1, slot, count);
#endif
  store_dst(dst, 0, at, count, FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(0, at, count)));
#endif
}
