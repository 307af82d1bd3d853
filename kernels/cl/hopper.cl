// The Hopper instructions that OpenCL C has no words for, as inline PTX.
// Local memory is addressed by its 32-bit offset.

#include "vector.cl"

// The driver targets sm_90, which lacks wgmma. A second directive inside the kernel's body
// widens the target. That is undocumented, so probe_wgmma.cl checks it on each driver.
INLINE void target_sm90a(void) { asm volatile(".target sm_90a\n"); }

INLINE void barrier_init(uint at, uint arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0],%1;" ::"r"(at), "r"(arrivals) : "memory");
}

INLINE void barrier_arrive_if(bool chosen, uint at) {
  asm volatile("{.reg .pred p; setp.ne.u32 p,%1,0; @p mbarrier.arrive.shared::cta.b64 _,[%0];}" ::"r"(at), "r"((uint)chosen) : "memory");
}

INLINE void barrier_expect(uint at, uint bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _,[%0],%1;" ::"r"(at), "r"(bytes) : "memory");
}

// The loop stays inside one statement, so that the compiler sees no divergence around wgmma.
// Two seconds or so of waiting means a fault, and a trap is kinder than a hung GPU.
INLINE void barrier_wait(uint at, uint parity) {
  asm volatile("{.reg .pred p; .reg .u64 began, waited;\n"
               "mbarrier.try_wait.parity.shared::cta.b64 p,[%0],%1; @p bra PASSED;\n"
               "mov.u64 began,%%clock64;\n"
               "AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p,[%0],%1; @p bra PASSED;\n"
               "mov.u64 waited,%%clock64; sub.u64 waited,waited,began;\n"
               "setp.gt.u64 p,waited,4000000000; @p trap; bra AGAIN;\n"
               "PASSED:}" ::"r"(at), "r"(parity) : "memory");
}

// Has the copy engine fetch one box of a tensor. What lies past an edge arrives as zeros.
INLINE void copy_box(uint to, __global const uint *map, uint arrival, uint inner, uint outer, uint batch) {
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0],[%1,{%3,%4,%5}],[%2];"
               ::"r"(to), "l"(map), "r"(arrival), "r"(inner), "r"(outer), "r"(batch) : "memory");
}

// Tells wgmma where a tile lies. Tiles have 128-byte rows, swizzled in groups of eight. One
// that runs along M or N rather than K comes in boxes of 64 x 64 values.
INLINE ulong tile_descriptor(uint at, bool along_k) {
  const ulong group_step = 1024 / 16, box_step = along_k ? 1 : 8192 / 16, swizzle_128 = 1;
  return (at & 0x3ffff) / 16 | box_step << 16 | group_step << 32 | swizzle_128 << 62;
}

INLINE uint exchange_with_lane(uint value, uint lane_xor) {
  uint other;
  asm volatile("shfl.sync.bfly.b32 %0,%1,%2,31,-1;" : "=r"(other) : "r"(value), "r"(lane_xor));
  return other;
}

// Shows the compiler that a value is the same across the warp.
INLINE uint warp_uniform(uint value) {
  uint first;
  asm volatile("shfl.sync.idx.b32 %0,%1,0,31,-1;" : "=r"(first) : "r"(value));
  return first;
}
