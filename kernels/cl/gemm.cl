// What every GEMM kernel shares. A is GEMM_M x GEMM_K and B is GEMM_K x GEMM_N, each stored
// transposed if TRANSPOSE_INPUT0 or TRANSPOSE_INPUT1 says so. A_BATCH and B_BATCH map a batch
// of the result to the operand's own.
//
// The destination is a stack of layers, one for each batch, and its rows run on through them.
// With SPLIT_K above 1 there is such a stack for each part of K, and gemm_finish.cl adds them.

#include "steps.cl"
#include "generated.cl"

#define GEMM_PARAMS __global const A_DATA_T *restrict a, __global const B_DATA_T *restrict b, \
                    __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS

#define A_AT(m, k) (TRANSPOSE_INPUT0 ? (INDEX_T)(k) * GEMM_M + (m) : (INDEX_T)(m) * GEMM_K + (k))
#define B_AT(k, n) (TRANSPOSE_INPUT1 ? (INDEX_T)(n) * GEMM_K + (k) : (INDEX_T)(k) * GEMM_N + (n))
#define A_START(batch) ((INDEX_T)A_BATCH(batch) * GEMM_M * GEMM_K)
#define B_START(batch) ((INDEX_T)B_BATCH(batch) * GEMM_K * GEMM_N)

#define LAYERS (SPLIT_K * GEMM_BATCHES)

// A layer's batch, and its share of K in slices of some depth: from first up to end.
typedef struct { INDEX_T batch, first, end; } share_t;

INLINE share_t share_of(INDEX_T layer, uint depth) {
  const INDEX_T slices = CEIL_DIV(GEMM_K, depth), part = SPLIT_K == 1 ? 0 : layer / GEMM_BATCHES;
  const INDEX_T each = slices / SPLIT_K, spare = slices % SPLIT_K, first = part * each + min(part, spare);
  const share_t share = {layer - part * GEMM_BATCHES, first, first + each + (part < spare)};
  return share;
}
