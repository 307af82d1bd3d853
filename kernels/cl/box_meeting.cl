// Two sources meet in the destination's image. It is the only one, so the box can be larger.
//
// Work-items fetch aligned words, and put the second source's elements where the results belong. Then they
// replace each with what they compute from it and the first source's. LANES is a word of the first.
//
// A row may start ROW_SKEW elements into a word. Its words are then rotated, so that lane n always holds
// a place of n plus whole words. The lanes that came round lie a word EARLY.

#include "box.cl"

typedef struct { DST_WORDS_T dst[DST_IMAGE_VECTORS]; } images_t;

#include "box_results.cl"

// A work-item waits for one batch of words at a time.
#define BATCH(side) CEIL_DIV(side##_MOVES / side##_WORD, CEIL_DIV(side##_MOVES / side##_WORD, WORDS_IN_FLIGHT))
#define FOR_EACH_BATCH(side) \
  if (item < side##_MOVING_ITEMS) UNROLL_ON_GPU for (uint first = 0; first < side##_MOVES; first += BATCH(side) * side##_WORD)
#define FOR_EACH_WORD(side) \
  UNROLL_ON_GPU for (uint word = 0, move = first; word < BATCH(side); word++, move += side##_WORD) if (move < side##_MOVES)
#define FOR_EACH_LANE(side) UNROLL for (uint lane = 0, move = first + word * side##_WORD; lane < side##_WORD; lane++, move++)

#define ITEM_AT(side)                                                                                 \
  ((side##_BOX_AT(box) + side##_ITEM_FROM(box, item, move) + side##_MOVE_FROM(move) % side##_WORD) & \
   (INDEX_T)(side##_ROW_ALIGNMENT < side##_WORD ? -side##_WORD : -1))
#define WORD_PAST_ITEM(side) (side##_MOVE_FROM(move) / side##_WORD * side##_WORD)
// Few boxes reach past a source's end. The branch also keeps NVIDIA's compiler from spreading a batch out among the moves.
#define FETCH_BATCH(side, tensor, data)                                                                      \
  if (side##_BOX_AT(box) + side##_REACH <= tensor##_ELEMENTS) {                                              \
    FOR_EACH_WORD(side) fetched[word] = read_##data##_words(data + ITEM_AT(side) + WORD_PAST_ITEM(side));    \
  } else {                                                                                                   \
    FOR_EACH_WORD(side) fetched[word] = load_##data##_words(data, ITEM_AT(side) + WORD_PAST_ITEM(side));     \
  }
#define ROTATED(side, tensor) rotate(fetched[word], (WORDS_OF(tensor))(-side##_ROW_SKEW(box, item, move) * (32 / side##_WORD)))
#define ITEM_SLOT(side) ((int)(SKEW(DST) + side##_ITEM_TO(item) - side##_EARLY(box, item, move) * side##_ROW_PITCH))
#define SLOT(side, type) (*(__local type *)(ELEMENTS(DST, images->dst) + ITEM_SLOT(side) + side##_MOVE_TO(move)))

INLINE void scatter_second(__local images_t *images, INDEX_T box, uint item, __global const SRC1_DATA_T *src1) {
  FOR_EACH_BATCH(SECOND) {
    SRC1_WORDS_T fetched[BATCH(SECOND)];
    FETCH_BATCH(SECOND, SRC1, src1)
    FOR_EACH_WORD(SECOND) {
      const union { SRC1_WORDS_T all; SRC1_DATA_T lane[SECOND_WORD]; } x = {ROTATED(SECOND, SRC1)};
      FOR_EACH_LANE(SECOND) if (HAS_MOVE(SECOND)) SLOT(SECOND, SRC1_DATA_T) = x.lane[lane];
    }
  }
}

INLINE void carry(__local images_t *images, INDEX_T box, uint item, SOURCE_PARAMS FUSED_OPS_PARAMS) {
#if DST_IS_PADDED
  clear_padding(images, box, item);
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  scatter_second(images, box, item, src1);

  // The first batch is on its way while the group waits.
  SRC0_WORDS_T fetched[BATCH(SRC)] = NOT_YET_SET;
  FOR_EACH_BATCH(SRC) if (first == 0) { FETCH_BATCH(SRC, SRC0, src0) }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_BATCH(SRC) {
    if (first > 0) { FETCH_BATCH(SRC, SRC0, src0) }
    FOR_EACH_WORD(SRC) {
      BY_LANE(SRC1_DATA_T) met = NOT_YET_SET;
      FOR_EACH_LANE(SRC) if (HAS_MOVE(SRC)) met.lane[lane] = SLOT(SRC, SRC1_DATA_T);
      sources_t sources = load_sources(SOURCE_ARGS, box, move, LANES);
      sources.src0 = AS(SRC0_DATA_T, ROTATED(SRC, SRC0));
      sources.src1 = met.all;
      const BY_LANE(DST_DATA_T) results = {FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(box, move, LANES))};
      FOR_EACH_LANE(SRC) if (HAS_MOVE(SRC)) SLOT(SRC, DST_DATA_T) = results.lane[lane];
    }
  }
}
