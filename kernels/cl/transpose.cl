// Applies main_op where a source's memory runs across the destination's.
//
// The destination is cut into sheets of SHEET_ROWS by DST_COLS, and SHEET_ROW(sheet, y) finds
// a row, unless it is only padding of the source's (SHEET_HAS). The source is contiguous down
// a sheet's columns. A work-group reads a tile down its columns into local memory and writes
// it along its rows, so both sides move whole vectors.
//
// Tunables: NVECT, TILE_ROWS, TILE_COLS and TILE_GROUP_SIZE.

#include "sources.cl"

#define TILES_ACROSS CEIL_DIV(DST_COLS, TILE_COLS)
#define TILES_DOWN CEIL_DIV(SHEET_ROWS, TILE_ROWS)
#define TILE_VECTORS (TILE_ROWS * TILE_COLS / NVECT)
#define PASSES (TILE_VECTORS / TILE_GROUP_SIZE)
// One spare vector after every NVECT columns spreads a row's readers over the banks.
#define TILE_SLOT(x, y) ((x) * (TILE_ROWS / NVECT) + (x) / NVECT + (y) / NVECT)
#define TILE_SLOTS (TILE_VECTORS + TILE_COLS / NVECT)

// Loops over `pass`. A GPU gets two copies of the body, and only an edge tile's is `checked`.
#define FOR_EACH_PASS(at_edge)                                                  \
  UNROLL_ON_GPU for (int checked = 0; checked < 2; checked++) if (checked == (at_edge)) \
    UNROLL_ON_GPU for (uint pass = 0; pass < PASSES; pass++)

#if TILE_ROWS % NVECT || TILE_COLS % NVECT || TILE_VECTORS % TILE_GROUP_SIZE
#error "TILE_ROWS and TILE_COLS must be multiples of NVECT, and give each of TILE_GROUP_SIZE work-items whole vectors"
#endif

// Work-items take a tile's vectors line by line. Every size is a power of two, so the pass and
// the item count apart, and the compiler can work out the item's share once.
INLINE uint line_of(uint pass, uint item, uint length) { return item * NVECT / length + pass * TILE_GROUP_SIZE * NVECT / length; }
INLINE uint place_of(uint pass, uint item, uint length) { return item * NVECT % length + pass * TILE_GROUP_SIZE * NVECT % length; }

__kernel __attribute__((reqd_work_group_size(TILE_GROUP_SIZE, 1, 1)))
void transpose(SOURCE_PARAMS, __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS) {
#if SRC0_TILED
  __local VEC(SRC0_DATA_T) tile0[TILE_SLOTS];
#endif
#if SRC1_TILED
  __local VEC(SRC1_DATA_T) tile1[TILE_SLOTS];
#endif
  const INDEX_T group = get_group_id(0);
  const uint item = get_local_id(0) % TILE_GROUP_SIZE;
  const INDEX_T left = group % TILES_ACROSS * TILE_COLS;
  const INDEX_T top = group / TILES_ACROSS % TILES_DOWN * TILE_ROWS;
  const INDEX_T sheet = group / (TILES_ACROSS * TILES_DOWN);
  const bool at_edge = (SHEET_ROWS % TILE_ROWS && top + TILE_ROWS > SHEET_ROWS) || (DST_COLS % TILE_COLS && left + TILE_COLS > DST_COLS);

  sources_t fetched[PASSES];
  FOR_EACH_PASS(at_edge) {
    const uint x = line_of(pass, item, TILE_ROWS), y = place_of(pass, item, TILE_ROWS);
    int count = checked && SHEET_ROWS % TILE_ROWS ? lanes_before(top + y, SHEET_ROWS) : NVECT;
    if ((checked && left + x >= DST_COLS) || !SHEET_HAS(sheet, top + y)) count = 0;
#if SRC0_TILED
    fetched[pass].src0 = load_src0_down(src0, SHEET_ROW(sheet, top + y), left + x, count);
#endif
#if SRC1_TILED
    fetched[pass].src1 = load_src1_down(src1, SHEET_ROW(sheet, top + y), left + x, count);
#endif
  }
  UNROLL_ON_GPU for (uint pass = 0; pass < PASSES; pass++) {
    const uint x = line_of(pass, item, TILE_ROWS), y = place_of(pass, item, TILE_ROWS);
#if SRC0_TILED
    tile0[TILE_SLOT(x, y)] = fetched[pass].src0;
#endif
#if SRC1_TILED
    tile1[TILE_SLOT(x, y)] = fetched[pass].src1;
#endif
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  FOR_EACH_PASS(at_edge) {
    const uint x = place_of(pass, item, TILE_COLS), y = line_of(pass, item, TILE_COLS);
    int count = checked && DST_COLS % TILE_COLS ? lanes_before(left + x, DST_COLS) : NVECT;
    if ((checked && SHEET_ROWS % TILE_ROWS && top + y >= SHEET_ROWS) || !SHEET_HAS(sheet, top + y)) count = 0;
    const INDEX_T row = SHEET_ROW(sheet, top + y), col = left + x;
    const uint corner = TILE_SLOT(x, 0) * NVECT + y;
    sources_t sources = load_sources(SOURCE_ARGS, row, col, count);
#if SRC0_TILED
    BY_LANE(SRC0_DATA_T) across0;
    UNROLL for (int i = 0; i < NVECT; i++) across0.lane[i] = ((__local SRC0_DATA_T *)tile0)[corner + i * TILE_ROWS];
    sources.src0 = across0.all;
#endif
#if SRC1_TILED
    BY_LANE(SRC1_DATA_T) across1;
    UNROLL for (int i = 0; i < NVECT; i++) across1.lane[i] = ((__local SRC1_DATA_T *)tile1)[corner + i * TILE_ROWS];
    sources.src1 = across1.all;
#endif
    store_dst(dst, row, col, count, FUSED_OPS_CALC(main_op(sources), FUSED_OPS_PRELOAD(row, col, count)));
  }
}
