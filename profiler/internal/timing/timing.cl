// Keeps the device busy for a bounded time, so that the host can queue a whole batch behind it.
__kernel void gate(__global float *sink, uint spins) {
  float x = (float)spins;
  for (uint i = 0; i < spins; i++) x = x * 0.999f + 1.0f;
  sink[0] = x;
}

// Reads a buffer larger than the cache. Writing one would leave lines for a timed kernel to write back.
__kernel void evict(__global const uint4 *ballast, __global uint *sink) {
  const uint4 x = ballast[get_global_id(0)];
  if ((x.x ^ x.y ^ x.z ^ x.w) == 1) sink[0] = 1;
}
