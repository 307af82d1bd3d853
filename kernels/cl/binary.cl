// x = BINARY_ALG(SRC0_SCALE * src0, SRC1_SCALE * src1), in f32 whatever the stored types.

#include "sources.cl"

INLINE floatv main_op(sources_t sources) {
  floatv x = SRC0_VALUE(sources.src0), y = SRC1_VALUE(sources.src1);
#if WITH_SRC0_SCALE
  x *= SRC0_SCALE;
#endif
#if WITH_SRC1_SCALE
  y *= SRC1_SCALE;
#endif
#if IS_TERNARY
  return BINARY_ALG(x, y, CONVERT(int, sources.cond));
#else
  return BINARY_ALG(x, y);
#endif
}
