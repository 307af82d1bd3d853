// The micro-kernels for bandwidth and the launch floor. Each work-item moves one CHUNK.

// Copies the first span chunks to the next span. A longer grid goes round again.
__kernel void copy(__global CHUNK *data, uint span) {
  const size_t at = get_group_id(0) * get_local_size(0) % span + get_local_id(0);
  data[span + at] = data[at];
}

// The store never happens, but the compiler cannot know that.
__kernel void read(__global CHUNK *data, uint absent) {
  const CHUNK x = data[get_global_id(0)];
  if (any(x == absent)) data[0] = x;
}

__kernel void empty(void) {}
