// A GEMM on Hopper's tensor cores, for f16, bf16 and 8-bit inputs.
//
// Each work-group stays on its multiprocessor and takes tile after tile of WGMMA_TILE_M x
// WGMMA_TILE_N outputs. One work-item has the copy engine fill a ring of WGMMA_STAGES slices,
// 128 bytes deep in K. Each warpgroup of 128 multiplies 64 of the tile's rows with wgmma and
// runs the epilogue on its registers, while the ring fills for the next tile.
//
// Tunables: WGMMA_TILE_M (64 or 128), WGMMA_TILE_N (64, 128 or 256), WGMMA_STAGES and
// WGMMA_LANES, the width of the epilogue's loads and stores.

#include "hopper.cl"
#include "gemm.cl"

#define WARPGROUPS (WGMMA_TILE_M / 64)
#define MULTIPLIERS (WARPGROUPS * 128)
#define SLICE_DEPTH (128 / ELEMENT_BYTES)
#define SLICES CEIL_DIV(GEMM_K, SLICE_DEPTH)
#define A_BYTES (WGMMA_TILE_M * 128)
#define STAGE_BYTES (A_BYTES + WGMMA_TILE_N * 128)
#define SUMS (WGMMA_TILE_N / 2)
#define TILES_M CEIL_DIV(GEMM_M, WGMMA_TILE_M)
#define TILES_N CEIL_DIV(GEMM_N, WGMMA_TILE_N)
#define TILES (TILES_M * TILES_N * GEMM_BATCHES)
// Tiles are taken in bands this many high, so that those in flight share operands in L2.
#define BAND 16

typedef struct { uint batch, top, left; } tile_t;

INLINE tile_t find_tile(uint number) {
  const uint within = number % (TILES_M * TILES_N), band_top = within / (BAND * TILES_N) * BAND;
  const uint place = within % (BAND * TILES_N), height = TILES_M % BAND ? min((uint)BAND, TILES_M - band_top) : BAND;
  const tile_t tile = {number / (TILES_M * TILES_N), (band_top + place % height) * WGMMA_TILE_M, place / height * WGMMA_TILE_N};
  return tile;
}

// The ring: the stages, then a "filled" and a "drained" barrier for each.
typedef struct { uint base, stage, lap; } ring_t;

INLINE uint stage_data(ring_t ring) { return ring.base + ring.stage * STAGE_BYTES; }
INLINE uint filled(ring_t ring) { return ring.base + WGMMA_STAGES * STAGE_BYTES + ring.stage * 16; }
INLINE uint drained(ring_t ring) { return filled(ring) + 8; }

INLINE ring_t next_stage(ring_t ring) {
  if (++ring.stage == WGMMA_STAGES) ring.stage = 0, ring.lap ^= 1;
  return ring;
}

INLINE void copy_slice(uint to, __global const uint *map, uint arrival, uint line, uint k, uint batch, uint lines, bool along_k) {
  if (along_k) copy_box(to, map, arrival, k, line, batch);
  else UNROLL for (uint i = 0; i < lines; i += 64) copy_box(to + i * 128, map, arrival, line + i, k, batch);
}

INLINE void feed(ring_t ring, __global const uint *maps) {
  for (uint number = get_group_id(0); number < TILES; number += get_num_groups(0)) {
    const tile_t tile = find_tile(number);
    for (uint k = 0; k < GEMM_K; k += SLICE_DEPTH, ring = next_stage(ring)) {
      barrier_wait(drained(ring), ring.lap ^ 1);
      barrier_expect(filled(ring), STAGE_BYTES);
      copy_slice(stage_data(ring), maps, filled(ring), tile.top, k, A_BATCH(tile.batch), WGMMA_TILE_M, A_ALONG_K);
      copy_slice(stage_data(ring) + A_BYTES, maps + 32, filled(ring), tile.left, k, B_BATCH(tile.batch), WGMMA_TILE_N, B_ALONG_K);
    }
  }
}

INLINE ring_t multiply(ACCUMULATOR_TYPE *sums, ring_t ring, uint item, uint warpgroup) {
  uint in_use = 0;
  for (uint slice = 0; slice < SLICES; slice++, ring = next_stage(ring)) {
    barrier_wait(filled(ring), ring.lap);
    const ulong a = tile_descriptor(stage_data(ring) + warpgroup * 8192, A_ALONG_K);
    const ulong b = tile_descriptor(stage_data(ring) + A_BYTES, B_ALONG_K);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    // One wgmma is 32 bytes deep: that far along a row, or 16 rows on. Descriptors count 16 bytes.
    UNROLL for (int i = 0; i < 4; i++) wgmma(sums, a + i * (A_ALONG_K ? 2 : 128), b + i * (B_ALONG_K ? 2 : 128));
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
    barrier_arrive_if(slice > 0 && item % 128 == 0, in_use);
    in_use = drained(ring);
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  barrier_arrive_if(item % 128 == 0, in_use);
  // The compiler must not read a sum before that wait.
  UNROLL for (int i = 0; i < SUMS; i++) asm volatile("" : SUM_CONSTRAINT(sums[i])::"memory");
  return ring;
}

// wgmma leaves each work-item two adjacent columns in every eight, in two rows. Four
// neighbours trade pairs until each has LANES adjacent columns, from own_column on.
INLINE VEC(ACCUMULATOR_TYPE) gather_columns(const ACCUMULATOR_TYPE *sums, int vector, uint item) {
  BY_LANE(uint) x;
  UNROLL for (int i = 0; i < LANES; i++) x.lane[i] = as_uint(sums[(vector / 2 * LANES + i) / 2 * 4 + vector % 2 * 2 + i % 2]);
  UNROLL for (int span = 2; span < LANES; span *= 2)
    UNROLL for (int i = 0; i < LANES; i++) {
      if (i & span) continue;
      const bool upper = item & span / 2;
      const uint first = x.lane[i], second = x.lane[i + span];
      const uint received = exchange_with_lane(upper ? first : second, span / 2);
      x.lane[i] = upper ? received : first;
      x.lane[i + span] = upper ? second : received;
    }
  return AS(ACCUMULATOR_TYPE, x.all);
}

INLINE uint own_column(uint item) { return LANES == 4 ? item % 2 * 8 + item / 2 % 2 * 4 : item % 4 * LANES; }

INLINE void finish(const ACCUMULATOR_TYPE *sums, tile_t tile, uint item, __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS) {
  const INDEX_T top = tile.top + item / 32 * 16 + item % 32 / 4, left = tile.left + own_column(item);
  UNROLL for (int first = 0; first < SUMS / LANES; first += WGMMA_PRELOAD) {
    operands_t operands[WGMMA_PRELOAD];
    UNROLL for (int phase = 0; phase < 2; phase++)
      UNROLL for (int i = 0; i < WGMMA_PRELOAD; i++) {
        const int vector = first + i;
        const INDEX_T m = top + vector % 2 * 8, n = left + vector / 2 * 4 * LANES, row = (INDEX_T)tile.batch * GEMM_M + m;
        const int count = GEMM_M % WGMMA_TILE_M != 0 && m >= GEMM_M ? 0 : GEMM_N % WGMMA_TILE_N ? lanes_before(n, GEMM_N) : LANES;
        if (phase == 0) operands[i] = FUSED_OPS_PRELOAD(row, n, count);
        else store_dst(dst, row, n, count, FUSED_OPS_CALC(gather_columns(sums, vector, item), operands[i]));
      }
  }
}

// The copy engine reads a and b through the maps. They are arguments so that they stay resident.
__kernel __attribute__((reqd_work_group_size(MULTIPLIERS + 32, 1, 1)))
void gemm_hopper(__global const uint *maps, GEMM_PARAMS) {
  target_sm90a();
  __local uchar arena[1024 + WGMMA_STAGES * (STAGE_BYTES + 16)] __attribute__((aligned(16)));
  ring_t ring = {((uint)(size_t)arena + 1023) / 1024 * 1024, 0, 0};
  const uint item = get_local_id(0);
  if (item < WGMMA_STAGES) {
    const ring_t own = {ring.base, item, 0};
    barrier_init(filled(own), 1);
    barrier_init(drained(own), WARPGROUPS);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint warpgroup = warp_uniform(item / 128);
  if (warpgroup == WARPGROUPS) {
    if (item == MULTIPLIERS) feed(ring, maps);
    return;
  }
  ACCUMULATOR_TYPE sums[SUMS];
  for (uint number = get_group_id(0); number < TILES; number += get_num_groups(0)) {
    UNROLL for (int i = 0; i < SUMS; i++) sums[i] = 0;
    ring = multiply(sums, ring, item, warpgroup);
    finish(sums, find_tile(number), item, dst FUSED_OPS_ARGS);
  }
}
