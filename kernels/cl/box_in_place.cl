// Carries each source in one image, which work-items read into registers and write back in the
// destination's order. The result is computed on vectors: on the way out, or with COMPUTES_FIRST
// on the way in, so that two sources need the moves of one.

#include "box.cl"

#define HAS_SECOND (SRC0_TILED && SRC1_TILED && !COMPUTES_FIRST)
#if COMPUTES_FIRST
#define CARRIED DST
#else
#define CARRIED LEAD
#endif

#define IMAGE_VECTORS(side) (side##_IMAGE_VECTORS > DST_IMAGE_VECTORS ? side##_IMAGE_VECTORS : DST_IMAGE_VECTORS)

typedef struct {
  WORDS_OF(CARRIED) first[IMAGE_VECTORS(SRC)];
#if HAS_SECOND
  SRC1_WORDS_T second[IMAGE_VECTORS(SECOND)];
#endif
} images_t;

// Puts a narrow element above the `bytes` that a register has so far. A compiler would keep them apart.
INLINE uint append(uint held, uint element, uint bytes, uint size) {
#if PTX_ARCH
  return pick_bytes(held, element, size == 2 ? 0x5410 : bytes == 1 ? 0x3240 : bytes == 2 ? 0x3410 : 0x4210);
#else
  return held | element << 8 * bytes;
#endif
}

#define BITS_OF(tensor) PASTE(tensor, _BITS_T, )
#define PER_REGISTER(tensor) CEIL_DIV(4, (uint)sizeof(BITS_OF(tensor)))
#define BYTES_BEFORE(tensor) (move % PER_REGISTER(tensor) * (uint)sizeof(BITS_OF(tensor)))

#define HOLD(side, tensor, image, held)                                                                           \
  PASTE(tensor, _REGISTER_T, ) held[CEIL_DIV(side##_MOVES, PER_REGISTER(tensor))] = NOT_YET_SET;                  \
  if (side##_READS_QUADS) FOR_EACH_MOVE(side, 4) held[move / 4] = MOVED_FROM(side, (__local uchar *)image, uint); \
  if (!side##_READS_QUADS) FOR_EACH_MOVE(side, 1) {                                                               \
    const BITS_OF(tensor) element = MOVED_FROM(side, (__local BITS_OF(tensor) *)(image), BITS_OF(tensor));        \
    const uint at = move / PER_REGISTER(tensor);                                                                  \
    held[at] = BYTES_BEFORE(tensor) ? append(held[at], element, BYTES_BEFORE(tensor), sizeof(element)) : element; \
  }
#if MOVES_QUADS
#define PUT_BACK(side, tensor, image, held) FOR_EACH_MOVE(side, 4) if (HAS_MOVE(side)) QUAD_TO(side, image) = held[move / 4]
#else
#define PUT_BACK(side, tensor, image, held)  \
  FOR_EACH_MOVE(side, 1) if (HAS_MOVE(side)) \
    MOVED_TO(side, (__local BITS_OF(tensor) *)(image)) = held[move / PER_REGISTER(tensor)] >> 8 * BYTES_BEFORE(tensor)
#endif

INLINE void fill(__local images_t *images, INDEX_T box, uint item, SOURCE_PARAMS FUSED_OPS_PARAMS) {
  task_t task;
#if HAS_SECOND
  SRC1_WORDS_T second[FETCHES(SECOND)] = NOT_YET_SET;
  if (item < SECOND_BUSY_ITEMS) FOR_EACH_FETCH(SECOND) second[pass] = load_src1_words(src1, FETCH_AT(SECOND));
#endif
  if (item < SRC_BUSY_ITEMS) {
#if COMPUTES_FIRST
    SRC0_WORDS_T fetched0[FETCHES(SRC)] = NOT_YET_SET;
    SRC1_WORDS_T fetched1[FETCHES(SRC)] = NOT_YET_SET;
    FOR_EACH_FETCH(SRC) {
      fetched0[pass] = load_src0_words(src0, FETCH_AT(SRC));
      fetched1[pass] = load_src1_words(src1, FETCH_AT(SRC));
    }
    FOR_EACH_FETCH(SRC) {
      const sources_t sources = {AS(SRC0_DATA_T, fetched0[pass]), AS(SRC1_DATA_T, fetched1[pass])};
      WORDS(DST, images->first, FETCH_SLOT(SRC)) = PASTE(as_, DST_WORDS_T, )(FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(0, 0, 0)));
    }
#else
    FILL_FROM_LEAD(images->first);
#endif
  }
#if HAS_SECOND
  if (item < SECOND_BUSY_ITEMS) FOR_EACH_FETCH(SECOND) WORDS(SRC1, images->second, FETCH_SLOT(SECOND)) = second[pass];
#endif
}

INLINE void carry(__local images_t *images, INDEX_T box, uint item, SOURCE_PARAMS FUSED_OPS_PARAMS) {
  fill(images, box, item, SOURCE_ARGS FUSED_OPS_ARGS);
  barrier(CLK_LOCAL_MEM_FENCE);
  HOLD(SRC, CARRIED, images->first, first);
#if HAS_SECOND
  HOLD(SECOND, SRC1, images->second, second);
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
  PUT_BACK(SRC, CARRIED, images->first, first);
#if HAS_SECOND
  PUT_BACK(SECOND, SRC1, images->second, second);
#endif
}

#define LANES_AT(tensor, image, type) \
  (count == LANES ? AS(TYPE_OF(tensor), VECTOR_AT(tensor, image, type)) : (VEC(TYPE_OF(tensor)))(ELEMENTS(tensor, image)[slot - early]))

// Writes an aligned vector, or one element if count is 1.
INLINE void write_out(__local images_t *images, uint slot, uint early, uint along, INDEX_T at, int count, SOURCE_PARAMS, __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS) {
#if COMPUTES_FIRST
  const VEC(DST_DATA_T) result = LANES_AT(DST, images->first, DST_WORDS_T);
#else
  sources_t sources = load_sources(SOURCE_ARGS, 0, at, count);
  LEAD_OF(sources) = LANES_AT(LEAD, images->first, PASTE(LEAD, _DST_WORDS_T, ));
#if HAS_SECOND
  sources.src1 = LANES_AT(SRC1, images->second, SRC1_DST_WORDS_T);
#endif
  const VEC(DST_DATA_T) result = FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(0, at, count));
#endif
  // Looking for padding can take longer than the computation.
  if (count == LANES && !DST_HAS_PADDING(THIS_BOX)) STORE_DST_WORDS(PASTE(as_, DST_WORDS_T, )(result), dst + at);
  else store_dst(dst, 0, at, count, result);
}
