// Where a transposed tile's elements lie, in local memory and among the work-items.
//
// With SKEWED_ROWS, the destination's rows do not start on a vector. Vectors then follow its
// memory, seen as one row, and a tile writes those that start inside it. It also holds a
// fringe: the few elements that follow each of its rows in memory.
//
// Short lines would leave most of a vector idle. So a tile that is one run of the destination
// (JOINED_ROWS) or of the source (JOINED_COLUMNS) lets vectors run on from line to line.

#include "sources.cl"

#define TILE_VECTORS (TILE_ROWS * TILE_COLS / NVECT)
#define PASSES CEIL_DIV(TILE_VECTORS, TILE_GROUP_SIZE)
#define FRINGE (SKEWED_ROWS ? NVECT - 1 : 0)
#define FRINGE_ELEMENTS (JOINED_ROWS ? FRINGE : FRINGE * TILE_ROWS)
#define FRINGE_PASSES CEIL_DIV(FRINGE_ELEMENTS, TILE_GROUP_SIZE)

// Spare vectors spread a row's readers over the banks.
#define COLUMN_PITCH (JOINED_ROWS ? TILE_ROWS + NVECT : TILE_ROWS)
#define SPARE_BEFORE(x) (JOINED_ROWS || (JOINED_COLUMNS && TILE_ROWS % 2) ? 0 : (x) / NVECT * NVECT)
#define TILE_INDEX(x, y) ((x) * COLUMN_PITCH + SPARE_BEFORE(x) + (y))
#define TILE_SLOTS CEIL_DIV(TILE_INDEX(TILE_COLS + (JOINED_ROWS ? 0 : FRINGE), 0), NVECT)

#if (TILE_ROWS % NVECT && !JOINED_COLUMNS) || (TILE_COLS % NVECT && !JOINED_ROWS)
#error "TILE_ROWS and TILE_COLS must be multiples of NVECT"
#endif

INLINE bool has_vector(uint pass, uint item) { return (pass + 1) * TILE_GROUP_SIZE <= TILE_VECTORS || pass * TILE_GROUP_SIZE + item < TILE_VECTORS; }

// Work-items take a tile's vectors line by line: this gives the line, and the place in it. Where
// a pass is whole lines, the compiler can work out the item's share once.
INLINE uint2 find_vector(uint pass, uint item, uint length) {
  const uint done = pass * TILE_GROUP_SIZE * NVECT, at = done % length + item * NVECT;
  return (uint2)(done / length + at / length, at % length);
}

// The column and the row of one of the fringe's elements.
INLINE uint2 find_fringe(uint element, uint width, uint height) {
  if (JOINED_ROWS) return (uint2)(element % TILE_COLS, height + element / TILE_COLS);
  return (uint2)(width + element / TILE_ROWS, element % TILE_ROWS);
}

// Finds one lane of the vector that starts `skew` places along the destination from (x, y).
INLINE uint index_along(uint x, uint y, uint skew, uint lane) {
  if (!JOINED_ROWS) return TILE_INDEX(x, y) + skew * COLUMN_PITCH + lane * COLUMN_PITCH + (SPARE_BEFORE(NVECT) & (skew + lane));
  const uint first = (x + skew) % TILE_COLS, start = TILE_INDEX(first, y + (x + skew) / TILE_COLS), to_next_row = 1 - TILE_COLS * COLUMN_PITCH;
  // A lane lies a known number of rows on, or one more.
  return (first >= TILE_COLS - lane % TILE_COLS ? start + to_next_row : start) + TILE_INDEX(lane % TILE_COLS, lane / TILE_COLS);
}

// Repeats a statement for each source n that goes through a tile.
#if SRC0_TILED && SRC1_TILED
#define EACH_TILED(statement) statement(0); statement(1)
#elif SRC0_TILED
#define EACH_TILED(statement) statement(0)
#else
#define EACH_TILED(statement) statement(1)
#endif
