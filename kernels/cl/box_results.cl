// For boxes whose image `dst` holds finished results. images_t comes first.

// Nothing moves into the destination's padding. A box of quads has none.
INLINE void clear_padding(__local images_t *images, INDEX_T box, uint item) {
  task_t task;
  if (DST_HAS_PADDING(box)) FOR_EACH_TASK(1, DST_IMAGE_VECTORS, BOX_GROUP_SIZE) images->dst[task.place] = 0;
}

// Writes an aligned vector, or one element if count is 1.
INLINE void write_out(__local images_t *images, uint slot, uint early, uint along, INDEX_T at, int count, SOURCE_PARAMS, __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS) {
  if (count == NVECT) STORE_DST_WORDS(VECTOR_AT(DST, images->dst, DST_WORDS_T), dst + at);
  else dst[at] = ELEMENTS(DST, images->dst)[slot - early];
}
