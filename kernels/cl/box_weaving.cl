// Two sources meet in the destination's image, as in box_meeting.cl, but local memory sees only words of LANES elements.
//
// A source lies in rows. A work-item fetches the same word of each row in a bundle, whose rows are neighbours in the
// destination, and transposes them in registers. Where the source runs along the destination, a bundle is one row.
// In the image, each run starts a word, and so does what follows each DST_ROW of its elements, after a gap.

#include "box.cl"
#include "words.cl"

typedef struct { uint words[DST_IMAGE_WORDS]; } images_t;

#define ELEMENT_BYTES (4 / LANES)
#define WARP_SIZE (BOX_GROUP_SIZE < 32 ? BOX_GROUP_SIZE : 32u)
#define WARPS (BOX_GROUP_SIZE / WARP_SIZE)
#define SHUFFLES (PTX_ARCH && BOX_GROUP_SIZE >= 32)

// Names a macro of the source at hand. Inlining makes the choice a constant.
#define OWN(name) (is_second ? SECOND_##name : SRC_##name)
#define IS_SKEWED (OWN(ROW_ALIGNMENT) < LANES)
#define BATCH(side) CEIL_DIV(side##_ROUNDS, CEIL_DIV(side##_ROUNDS * side##_BUNDLE_ROWS, WORDS_IN_FLIGHT))
#define SRC_BATCH BATCH(SRC)
#define SECOND_BATCH BATCH(SECOND)
#define MOST(name) (SRC_##name > SECOND_##name ? SRC_##name : SECOND_##name)
#define FOR_EACH_ROW UNROLL for (uint row = 0; row < LANES; row++) if (row < OWN(BUNDLE_ROWS))
#define FOR_EACH_ROUND \
  UNROLL_ON_GPU for (uint i = 0, round = first; i < MOST(BATCH); i++, round++) if (i < OWN(BATCH) && round < OWN(ROUNDS))

// A work-item's word in a turn. It goes on to the same word of another bundle in each round.
typedef struct {
  uint bundle, word;
  bool is_own;
  INDEX_T at;
} fetch_t;

// A warp takes WARP_WORDS in a turn. If the last one's row goes on, one more item fetches the rest of it.
INLINE fetch_t find_fetch(bool is_second, INDEX_T box, uint turn, uint lane) {
  const uint words = OWN(ROW_WORDS), taken = OWN(WARP_WORDS);
  const bool takes_whole_rows = taken % words == 0;
  const uint place = takes_whole_rows ? min(lane, taken - 1) : turn * taken + lane;
  const uint wanted = (takes_whole_rows ? turn * (taken / words) : 0) + place / words;
  const uint bundle = min(wanted, OWN(BUNDLES) - 1u), word = place % words;
  return (fetch_t){bundle, word, lane < taken && wanted == bundle, OWN(BOX_AT(box)) + OWN(BUNDLE_AT((INDEX_T)bundle)) + word * LANES};
}

#define ROW_AT (fetch.at + row * (INDEX_T)OWN(ROW_STRIDE))
#define WORD_AT (ROW_AT & (INDEX_T)(IS_SKEWED ? -LANES : -1))
#define PAST_WORD (round * (INDEX_T)OWN(ROUND_STRIDE))
#define LOAD_WORD(at) (is_second ? load_src1_words(src1, at) : load_src0_words(src0, at))
#define READ_WORD (is_second ? read_src1_words(src1 + WORD_AT + PAST_WORD) : read_src0_words(src0 + WORD_AT + PAST_WORD))

INLINE void fetch_batch(bool is_second, INDEX_T box, fetch_t fetch, uint first, uint words[][LANES], SOURCE_PARAMS) {
  if (OWN(BOX_AT(box)) + OWN(REACH) <= (is_second ? SRC1_ELEMENTS : SRC0_ELEMENTS)) {
    FOR_EACH_ROUND FOR_EACH_ROW words[i][row] = OWN(HAS_ROUND(fetch.bundle, round)) ? READ_WORD : 0;
  } else {
    FOR_EACH_ROUND FOR_EACH_ROW words[i][row] = LOAD_WORD(WORD_AT + PAST_WORD);
  }
}

// A skewed row's word ends in the aligned word that the next item has fetched.
INLINE uint unskewed(bool is_second, fetch_t fetch, uint round, uint row, uint fetched, SOURCE_PARAMS) {
  uint next;
#if SHUFFLES
  asm volatile("shfl.sync.down.b32 %0,%1,1,31,-1;" : "=r"(next) : "r"(fetched));
#else
  next = LOAD_WORD(WORD_AT + PAST_WORD + LANES);
#endif
  return word_from(fetched, next, ROW_AT * ELEMENT_BYTES);
}

INLINE uint combined(uint first, uint second) {
  const sources_t sources = {AS(SRC0_DATA_T, first), AS(SRC1_DATA_T, second)};
  uint result = as_uint(FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(0, 0, 0)));
#if PTX_ARCH
  asm volatile("" : "+r"(result));  // Or each word would be computed in a branch of its own.
#endif
  return result;
}

INLINE void place_batch(bool is_second, __local images_t *images, fetch_t fetch, uint first, uint words[][LANES], SOURCE_PARAMS) {
  __local uint *start = images->words + OWN(WORD_TO(fetch.bundle, fetch.word));
  FOR_EACH_ROUND {
    if (IS_SKEWED) FOR_EACH_ROW words[i][row] = unskewed(is_second, fetch, round, row, words[i][row], SOURCE_ARGS);
    transpose_words(words[i], OWN(BUNDLE_ROWS));
    FOR_EACH_ROW {
      const bool is_wanted = fetch.is_own & OWN(HAS_ROUND(fetch.bundle, round)) & OWN(HAS_WORD(fetch.bundle, fetch.word, row, round));
      const uint to = round * OWN(ROUND_PITCH) + row * OWN(LANE_PITCH);
      const uint word = is_second ? words[i][row] : combined(words[i][row], is_wanted ? start[to] : 0);
      if (is_wanted) start[to] = word;
    }
  }
}

// Fetches a turn's first batch, if the warp has that turn.
INLINE fetch_t begin_turn(bool is_second, INDEX_T box, uint turn, uint item, uint words[][LANES], SOURCE_PARAMS) {
  const fetch_t fetch = find_fetch(is_second, box, turn, item % WARP_SIZE);
  if (turn < OWN(TURNS)) fetch_batch(is_second, box, fetch, 0, words, SOURCE_ARGS);
  return fetch;
}

INLINE void weave(bool is_second, __local images_t *images, INDEX_T box, uint item, SOURCE_PARAMS) {
  uint words[MOST(BATCH)][LANES] = {NOT_YET_SET}, turn = item / WARP_SIZE;
  fetch_t fetch = begin_turn(is_second, box, turn, item, words, SOURCE_ARGS);
  // That batch is on its way while the group waits for the second source to be in place.
  if (!is_second) barrier(CLK_LOCAL_MEM_FENCE);
  // PoCL loses a turn where some warps go round more often than others.
  _Pragma("unroll 1") for (uint pass = 0; pass < CEIL_DIV(OWN(TURNS), WARPS); pass++) {
    if (turn < OWN(TURNS)) UNROLL_ON_GPU for (uint first = 0; first < MOST(ROUNDS); first += OWN(BATCH)) {
      if (first > 0) fetch_batch(is_second, box, fetch, first, words, SOURCE_ARGS);
      place_batch(is_second, images, fetch, first, words, SOURCE_ARGS);
    }
    turn += WARPS;
    fetch = begin_turn(is_second, box, turn, item, words, SOURCE_ARGS);
  }
}

INLINE void carry(__local images_t *images, INDEX_T box, uint item, SOURCE_PARAMS) {
  weave(true, images, box, item, SOURCE_ARGS);
  weave(false, images, box, item, SOURCE_ARGS);
}

#define VECTOR_WORDS (DST_NVECT / LANES)
typedef union { DST_WORDS_T all; uint word[VECTOR_WORDS]; } vector_t;

INLINE vector_t vector_at(__local images_t *images, uint place) {
  __local const uint *from = images->words + place / LANES;
  vector_t x;
  UNROLL for (int i = 0; i < VECTOR_WORDS; i++) x.word[i] = DST_IS_SKEWED ? word_from(from[i], from[i + 1], place * ELEMENT_BYTES) : from[i];
  return x;
}

// Writes an aligned vector, or one element if count is 1.
INLINE void write_out(__local images_t *images, uint slot, uint early, uint along, INDEX_T at, int count, SOURCE_PARAMS, __global DST_DATA_T *restrict dst) {
  const uint place = slot + along / DST_ROW * DST_GAP, before_gap = DST_ROW - along % DST_ROW;
  if (count == 1) {
    store_dst(dst, 0, at, 1, (VEC(DST_DATA_T))(ELEMENTS(DST, images->words)[place]));
    return;
  }
  vector_t x = vector_at(images, place);
  if (DST_SPANS_GAPS && before_gap < DST_NVECT) {
    const vector_t later = vector_at(images, place + DST_GAP);
    UNROLL for (int i = 0; i < VECTOR_WORDS; i++) x.word[i] = splice_words(x.word[i], later.word[i], (int)before_gap * ELEMENT_BYTES - 4 * i);
  }
#if DST_IS_PADDED
  if (DST_HAS_PADDING(THIS_BOX))
    UNROLL for (int i = 0; i < VECTOR_WORDS; i++) x.word[i] = as_uint(with_zero_padding(0, at + i * LANES, AS(DST_DATA_T, x.word[i])));
#endif
  STORE_DST_WORDS(x.all, dst + at);
}
