// Builds only where a kernel may declare 96 KiB of local memory, though NVIDIA's drivers report 48.
__kernel void probe(__global uint *x) {
  __local uint words[96 * 1024 / sizeof(uint)];
  words[x[get_local_id(0)]] = x[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_local_id(0)] = words[get_local_id(0)];
}
