// Where a box lies in its sources and their images, and how work-items share its vectors and moves.
//
// A `side` is the prefix of a tensor's macros: SRC for the first source that goes through boxes,
// SECOND for another, or DST. A source's offsets jump at seams, where the box enters another row.

#include "sources.cl"

#if SRC0_TILED
#define LEAD SRC0
#define LEAD_OF(sources) (sources).src0
#define LOAD_LEAD(at) load_src0_words(src0, at)
#else
#define LEAD SRC1
#define LEAD_OF(sources) (sources).src1
#define LOAD_LEAD(at) load_src1_words(src1, at)
#endif

#define TYPE_OF(tensor) PASTE(tensor, _DATA_T, )
#define WORDS_OF(tensor) PASTE(tensor, _WORDS_T, )
#define ELEMENTS(tensor, image) ((__local TYPE_OF(tensor) *)(image))
#define WORDS(tensor, image, slot) (*(__local WORDS_OF(tensor) *)(ELEMENTS(tensor, image) + (slot)))

// NVIDIA reserves registers that some work-items never set from the kernel's start, and then loads one vector at a time.
#define NOT_YET_SET {0}

// The run is `first + later`. Unrolling makes `first` a constant.
typedef struct { uint first, later, place; } task_t;

INLINE bool find_task(uint done, uint item, uint runs, uint places, task_t *task) {
  const uint at = done % places + item;
  *task = runs == 1 ? (task_t){0, 0, done + item} : (task_t){done / places, at / places, at % places};
  return done + BOX_GROUP_SIZE <= runs * places || done + item < runs * places;
}

// Shares `places` in each of `runs` among `items` work-items.
#define FOR_EACH_TASK(runs, places, items)                                             \
  UNROLL_ON_GPU for (uint pass = 0; pass < CEIL_DIV((runs) * (places), items); pass++) \
    if (find_task(pass * (items), item, runs, places, &task))
// Offsets add up over whole periods, which leaves the item's part the same in every pass.
#define OF_RUN(side, offset, type) \
  (task.first % side##_PERIOD ? side##_##offset((type)(task.first + task.later)) : side##_##offset((type)task.first) + side##_##offset((type)task.later))

#define SKEW(side) (side##_ALIGNMENT < NVECT && !WEAVES ? PLACE_IN(NVECT, side##_BOX_AT(box)) : 0)

// A box may reach past a source's edge. What it reads there is never stored, so for a run that is not needed
// it reads the first vector, which stays in the cache.
#define FETCHES(side) CEIL_DIV(side##_RUNS * side##_RUN_VECTORS, side##_BUSY_ITEMS)
#define FOR_EACH_FETCH(side) FOR_EACH_TASK(side##_RUNS, side##_RUN_VECTORS, side##_BUSY_ITEMS)
#define SEAMS(side, sum) side##_SEAM_##sum(box, task.first + task.later)
#define FETCH_AT(side)                                                                              \
  ((side##_BOX_AT(box) + OF_RUN(side, RUN_AT, INDEX_T) + SEAMS(side, JUMPS) + task.place * NVECT) & \
   (INDEX_T)(!side##_NEEDS_RUN(box, task.first + task.later) ? 0 : side##_ALIGNMENT < NVECT ? -NVECT : -1))
#define FETCH_SLOT(side) ((SKEW(side) + OF_RUN(side, RUN_SLOT, uint) + SEAMS(side, SHIFTS) + task.place * NVECT) & -NVECT)
#define FILL_FROM_LEAD(image)                                   \
  WORDS_OF(LEAD) fetched[FETCHES(SRC)] = NOT_YET_SET;           \
  FOR_EACH_FETCH(SRC) fetched[pass] = LOAD_LEAD(FETCH_AT(SRC)); \
  FOR_EACH_FETCH(SRC) WORDS(LEAD, image, FETCH_SLOT(SRC)) = fetched[pass]

#define FOR_EACH_MOVE(side, step) if (item < side##_MOVING_ITEMS) UNROLL_ON_GPU for (uint move = 0; move < side##_MOVES; move += step)
#define HAS_MOVE(side) side##_HAS_MOVE(box, item, move)
#define MOVED_FROM(side, elements, type) \
  (side##_HOLDS_MOVE(item, move) ? *(__local type *)((elements) + (SKEW(side) + side##_ITEM_FROM(box, item, move)) + side##_MOVE_FROM(move)) : 0)
#define MOVED_TO(side, elements) ((elements) + (SKEW(DST) + side##_ITEM_TO(item)))[side##_MOVE_TO(move)]

#if MOVES_QUADS
// Four bytes are written as one word, so a run lies up to three early in the destination's image.
#define QUAD_TO(side, image) ((__local uint *)(image) + (SKEW(DST) + side##_ITEM_TO(item) + side##_MOVE_TO(move) % 4) / 4)[side##_MOVE_TO(move) / 4]
#define EARLY_BY(start) (DST_ALIGNMENT < 4 ? PLACE_IN(4, start) : 0)

#if DST_NVECT == 16
typedef uint4 quads_t;
#elif DST_NVECT == 8
typedef uint2 quads_t;
#else
typedef uint quads_t;
#endif

INLINE quads_t shifted_vector(__local const void *image, uint slot, uint early) {
  union { quads_t all; uint word[DST_NVECT / 4]; } x = {*(__local const quads_t *)((__local const uchar *)image + slot)};
  const uint before = ((__local const uint *)image)[(slot - early) / 4];
  UNROLL for (int i = DST_NVECT / 4 - 1; i >= 0; i--) x.word[i] = upsample(x.word[i], i ? x.word[i - 1] : before) << 8 * early >> 32;
  return x.all;
}
#define VECTOR_AT(tensor, image, type) shifted_vector(image, slot, early)
#else
#define EARLY_BY(start) 0
#define VECTOR_AT(tensor, image, type) (*(__local type *)(ELEMENTS(tensor, image) + slot))
#endif
