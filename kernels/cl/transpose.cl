// Applies main_op where a source's memory runs across the destination's.
//
// The destination is cut into sheets of SHEET_ROWS by SHEET_COLS, and SHEET_ROW(sheet, y) finds
// a row, unless it is only padding of the source's (SHEET_HAS). The source is contiguous down
// a sheet's columns. A work-group reads a tile down its columns into local memory and writes
// it along its rows, so both sides move whole vectors.
//
// Tunables: NVECT, TILE_ROWS, TILE_COLS and TILE_GROUP_SIZE.

#include "tile.cl"

#define TILES_ACROSS CEIL_DIV(SHEET_COLS, TILE_COLS)
#define TILES_DOWN CEIL_DIV(SHEET_ROWS, TILE_ROWS)

// Loops over `pass`. A GPU gets two copies of the body, and only an edge tile's is `checked`.
#define FOR_EACH_PASS(at_edge)                                                          \
  UNROLL_ON_GPU for (int checked = 0; checked < 2; checked++) if (checked == (at_edge)) \
    UNROLL_ON_GPU for (uint pass = 0; pass < PASSES; pass++) if (has_vector(pass, item))

#define ELEMENTS_OF(n) ((__local SRC##n##_DATA_T *)tile##n)
#define DECLARE(n) __local VEC(SRC##n##_DATA_T) tile##n[TILE_SLOTS]
#define FETCH(n) fetched[pass].src##n = load_src##n##_down(src##n, SHEET_ROW(sheet, top + y), left + x, count)
#define STASH(n) tile##n[TILE_INDEX(at.s0, at.s1) / NVECT] = fetched[pass].src##n
#define FETCH_FRINGE(n) fringe[pass].src##n.s0 = src##n[SRC##n##_OFFSET_AT(0, wanted)]
#define STASH_FRINGE(n) ELEMENTS_OF(n)[TILE_INDEX(at.s0, at.s1)] = fringe[pass].src##n.s0
#define GATHER(n)                                                                                     \
  BY_LANE(SRC##n##_DATA_T) along##n;                                                                  \
  UNROLL for (int i = 0; i < NVECT; i++) along##n.lane[i] = ELEMENTS_OF(n)[index_along(x, y, skew, i)]; \
  sources.src##n = along##n.all

#if SKEWED_ROWS
#define STASH_WHOLE_FRINGE                                                             \
  UNROLL for (uint pass = 0; pass < FRINGE_PASSES; pass++) {                           \
    const uint2 at = find_fringe(pass * TILE_GROUP_SIZE + item, width, height);        \
    if (pass * TILE_GROUP_SIZE + item < FRINGE_ELEMENTS) { EACH_TILED(STASH_FRINGE); } \
  }
#else
#define STASH_WHOLE_FRINGE (void)0
#endif

// The column that the epilogue knows a position by.
INLINE INDEX_T named_col(INDEX_T row, INDEX_T col) { return SKEWED_ROWS ? row * SHEET_COLS + col : col; }

__kernel __attribute__((reqd_work_group_size(TILE_GROUP_SIZE, 1, 1)))
void transpose(SOURCE_PARAMS, __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS) {
  EACH_TILED(DECLARE);
  const INDEX_T group = get_group_id(0);
  const uint item = get_local_id(0) % TILE_GROUP_SIZE;
  const INDEX_T left = group % TILES_ACROSS * TILE_COLS;
  const INDEX_T top = group / TILES_ACROSS % TILES_DOWN * TILE_ROWS;
  const INDEX_T sheet = group / (TILES_ACROSS * TILES_DOWN), top_row = SHEET_ROW(sheet, top);
  const uint width = SHEET_COLS % TILE_COLS ? min(SHEET_COLS - left, (INDEX_T)TILE_COLS) : TILE_COLS;
  const uint height = SHEET_ROWS % TILE_ROWS ? min(SHEET_ROWS - top, (INDEX_T)TILE_ROWS) : TILE_ROWS;
  const bool at_edge = width < TILE_COLS || height < TILE_ROWS;

  // Every load goes out before the first is needed.
  sources_t fetched[PASSES];
  FOR_EACH_PASS(at_edge) {
    const uint2 at = find_vector(pass, item, TILE_ROWS);
    const uint x = at.s0, y = at.s1;
    int count = checked && SHEET_ROWS % TILE_ROWS ? lanes_before(top + y, SHEET_ROWS) : NVECT;
    if (checked && JOINED_COLUMNS) count = lanes_before(x * TILE_ROWS + y, width * TILE_ROWS);
    if ((checked && x >= width) || !SHEET_HAS(sheet, top + y)) count = 0;
    EACH_TILED(FETCH);
  }
#if SKEWED_ROWS
  sources_t fringe[FRINGE_PASSES];
  UNROLL for (uint pass = 0; pass < FRINGE_PASSES; pass++) {
    const uint2 at = find_fringe(pass * TILE_GROUP_SIZE + item, width, height);
    const INDEX_T place = named_col(JOINED_ROWS ? top_row + at.s1 : SHEET_ROW(sheet, top + at.s1), left + at.s0);
    const INDEX_T wanted = (JOINED_ROWS || (at.s1 < height && SHEET_HAS(sheet, top + at.s1))) && place < DST_COLS ? place : 0;
    if (pass * TILE_GROUP_SIZE + item < FRINGE_ELEMENTS) { EACH_TILED(FETCH_FRINGE); }
  }
#endif

  // The fringe goes first, which keeps its loads early, unless a joined tile's last vectors would overwrite it.
  const bool fringe_last = SKEWED_ROWS && (JOINED_ROWS || JOINED_COLUMNS);
  if (!fringe_last) STASH_WHOLE_FRINGE;
  UNROLL_ON_GPU for (uint pass = 0; pass < PASSES; pass++) {
    const uint2 at = find_vector(pass, item, TILE_ROWS);
    if (has_vector(pass, item) && (!SKEWED_ROWS || at.s0 < width)) { EACH_TILED(STASH); }
  }
  if (fringe_last) {
    barrier(CLK_LOCAL_MEM_FENCE);
    STASH_WHOLE_FRINGE;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  FOR_EACH_PASS(at_edge) {
    const uint2 at = find_vector(pass, item, TILE_COLS);
    const uint y = at.s0, x = at.s1;
    const INDEX_T sheet_row = SHEET_ROW(sheet, top + y);
    const uint skew = SKEWED_ROWS ? -named_col(JOINED_ROWS ? top_row : sheet_row, left) % NVECT : 0;
    const INDEX_T row = SKEWED_ROWS ? 0 : sheet_row, col = named_col(sheet_row, left + x + skew);
    const bool inside = JOINED_ROWS ? y * TILE_COLS + x + skew < height * TILE_COLS : y < height && x + skew < width;
    int count = SKEWED_ROWS || (checked && SHEET_COLS % TILE_COLS) ? lanes_before(col, DST_COLS) : NVECT;
    if ((checked && !inside) || !SHEET_HAS(sheet, top + y)) count = 0;
    sources_t sources = load_sources(SOURCE_ARGS, row, col, count);
    EACH_TILED(GATHER);
    store_dst(dst, row, col, count, FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(row, col, count)));
  }
}
