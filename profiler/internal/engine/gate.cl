// Keeps the device busy for a bounded time, so that the host can queue a whole batch behind it.
__kernel void gate(__global float *sink, uint spins) {
  float x = (float)spins;
  for (uint i = 0; i < spins; i++) x = x * 0.999f + 1.0f;
  sink[0] = x;
}
