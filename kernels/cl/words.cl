// Moves bytes among 32-bit words, which costs a GPU far less than moving them through memory.

#include "vector.cl"

// Takes some bytes, which may be none or all, from `first` and the rest from `second`.
INLINE uint splice_words(uint first, uint second, int bytes) {
#if PTX_ARCH
  uint rest;
  asm("shl.b32 %0,-1,%1;" : "=r"(rest) : "r"(max(8 * bytes, 0)));
#else
  const uint rest = 0xffffffffUL << 8 * clamp(bytes, 0, 4);
#endif
  return bitselect(first, second, rest);
}

INLINE void exchange_bytes(uint *a, uint *b, uint picks_for_a, uint picks_for_b) {
  const uint low = *a, high = *b;
  *a = pick_bytes(low, high, picks_for_a);
  *b = pick_bytes(low, high, picks_for_b);
}

// Transposes a square of 1, 2 or 4 elements a side, with a row in each word.
INLINE void transpose_words(uint *words, uint side) {
  if (side == 4) UNROLL for (int i = 0; i < 4; i += 2) exchange_bytes(words + i, words + i + 1, 0x6240, 0x7351);
  UNROLL for (uint i = 0; i < 2; i++) if (i < side / 2) exchange_bytes(words + i, words + i + side / 2, 0x5410, 0x7632);
}
