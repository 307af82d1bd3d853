// A box's images in local memory, and the ways into, between and out of them.
//
// The result is computed where that is cheapest. COMPUTES_FIRST does it before the source's image,
// which halves the moves for two sources. COMPUTES_MOVING does it between the images, with LANES 1.
// Otherwise it comes last, and a second source that goes through boxes has a pair of images to itself.

#include "sources.cl"

#define COMPUTES_LAST (!COMPUTES_FIRST && !COMPUTES_MOVING)
#define HAS_SECOND (SRC0_TILED && SRC1_TILED && COMPUTES_LAST)
// Longer batches hold other groups' loads up.
#define MOVES_IN_FLIGHT (COMPUTES_MOVING && !ONLY_COPIES ? 4 : 2)

#if SRC0_TILED
#define LEAD SRC0
#define LEAD_OF(sources) (sources).src0
#else
#define LEAD SRC1
#define LEAD_OF(sources) (sources).src1
#endif

// FROM and TO name the tensors whose types the two images have.
#if COMPUTES_FIRST
#define FROM DST
#else
#define FROM LEAD
#endif
#if COMPUTES_LAST
#define TO LEAD
#else
#define TO DST
#endif

#define TYPE_OF(tensor) PASTE(tensor, _DATA_T, )
#define WORDS_OF(tensor) PASTE(tensor, _WORDS_T, )

typedef struct {
  WORDS_OF(FROM) from[SRC_IMAGE_VECTORS];
  WORDS_OF(TO) to[DST_IMAGE_VECTORS];
#if HAS_SECOND
  SRC1_WORDS_T second_from[SRC_IMAGE_VECTORS], second_to[DST_IMAGE_VECTORS];
#endif
} images_t;

#define ELEMENTS(tensor, image) ((__local TYPE_OF(tensor) *)(image))
#define WORDS(tensor, image, slot) (*(__local WORDS_OF(tensor) *)(ELEMENTS(tensor, image) + (slot)))
#define LANES_AT(tensor, image, slot, count) \
  ((count) == NVECT ? AS(TYPE_OF(tensor), WORDS(tensor, image, slot)) : (VEC(TYPE_OF(tensor)))(ELEMENTS(tensor, image)[slot]))

typedef struct {
#if SRC0_TILED
  SRC0_WORDS_T src0;
#endif
#if SRC1_TILED
  SRC1_WORDS_T src1;
#endif
} fetched_t;

INLINE fetched_t fetch(SOURCE_PARAMS, INDEX_T at) {
  fetched_t fetched;
#if SRC0_TILED
  fetched.src0 = load_src0_words(src0, at);
#endif
#if SRC1_TILED
  fetched.src1 = load_src1_words(src1, at);
#endif
  return fetched;
}

INLINE void stash(__local images_t *images, uint slot, fetched_t fetched) {
#if COMPUTES_FIRST
  const sources_t sources = {AS(SRC0_DATA_T, fetched.src0), AS(SRC1_DATA_T, fetched.src1)};
  WORDS(FROM, images->from, slot) = PASTE(as_, DST_WORDS_T, )(FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(0, 0, 0)));
#else
  WORDS(FROM, images->from, slot) = LEAD_OF(fetched);
#endif
#if HAS_SECOND
  WORDS(SRC1, images->second_from, slot) = fetched.src1;
#endif
}

#define MOVED_FROM(tensor, image) (HAS_MOVE(box, item, move) ? (ELEMENTS(tensor, image) + (src_skew + ITEM_FROM(item, move)))[MOVE_FROM(move)] : 0)
#define MOVED_TO(tensor, image) (ELEMENTS(tensor, image) + (dst_skew + ITEM_TO(item, move)))[MOVE_TO(move)]
#define FOR_EACH_MOVE UNROLL for (uint i = 0, move = first; i < MOVES_IN_FLIGHT; i++, move++) if (move < MOVES)

// Makes one work-item's moves. Reads go out in batches, since a compiler will not move one past a write.
INLINE void move_across(__local images_t *images, INDEX_T box, uint item, uint src_skew, uint dst_skew, SOURCE_PARAMS FUSED_OPS_PARAMS) {
  UNROLL_ON_GPU for (uint first = 0; first < MOVES; first += MOVES_IN_FLIGHT) {
    TYPE_OF(TO) held[MOVES_IN_FLIGHT];
#if HAS_SECOND
    SRC1_DATA_T second[MOVES_IN_FLIGHT];
#endif
    FOR_EACH_MOVE {
      const TYPE_OF(FROM) element = MOVED_FROM(FROM, images->from);
#if COMPUTES_MOVING
      sources_t sources = load_sources(SOURCE_ARGS, box, move, 1);
      LEAD_OF(sources) = element;
      held[i] = FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(box, move, 1));
#else
      held[i] = element;
#endif
#if HAS_SECOND
      second[i] = MOVED_FROM(SRC1, images->second_from);
#endif
    }
    FOR_EACH_MOVE if (HAS_MOVE(box, item, move)) {
      MOVED_TO(TO, images->to) = held[i];
#if HAS_SECOND
      MOVED_TO(SRC1, images->second_to) = second[i];
#endif
    }
  }
}

// Writes an aligned vector, or one element if count is 1.
INLINE void write_out(__local images_t *images, uint slot, INDEX_T at, int count, SOURCE_PARAMS, __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS) {
#if COMPUTES_LAST
  sources_t sources = load_sources(SOURCE_ARGS, 0, at, count);
  LEAD_OF(sources) = LANES_AT(TO, images->to, slot, count);
#if HAS_SECOND
  sources.src1 = LANES_AT(SRC1, images->second_to, slot, count);
#endif
  store_dst(dst, 0, at, count, FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(0, at, count)));
#else
  if (count == NVECT) STORE_DST_WORDS(WORDS(TO, images->to, slot), dst + at);
  else dst[at] = ELEMENTS(TO, images->to)[slot];
#endif
}
