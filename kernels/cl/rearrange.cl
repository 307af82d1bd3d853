// Applies main_op where a source's layout differs from the destination's, whatever the sizes.
//
// A work-group takes one box of the tensor, which lies in the source as SRC_RUNS runs of SRC_RUN
// elements, and in the destination as DST_RUNS of DST_RUN. Aligned vectors fill an image of the
// first in local memory, single elements move to an image of the second, and aligned vectors leave
// it. So global memory sees only whole vectors, and moves lie constant distances apart.
// box_on_the_move.cl, box_in_place.cl, box_meeting.cl or box_weaving.cl comes first, and supplies carry and write_out.
// In the second, or with MOVES_QUADS, both images take the same memory in turn. The last two have no source's image.
//
// A destination's run is part of a line of DST_LINE. Past DST_OWN it is a halo, which overlaps
// the next box. A box with a halo writes the sectors that start in its own part.
//
// Tunables: NVECT, BOX_GROUP_SIZE, and BOX_LOCAL_KIB, the most that the images may take. The
// destination's vectors, of DST_NVECT, may be shorter than the sources'. A group takes at least
// BOX_RESERVED_BYTES, which limits how many run together.

#include "box.cl"

#define HAS_HALO (DST_RUN > DST_OWN)

// NVIDIA ignores a limit on registers where a kernel states its group's size.
__kernel
#if !CAPS_REGISTERS
__attribute__((reqd_work_group_size(BOX_GROUP_SIZE, 1, 1)))
#endif
void rearrange(SOURCE_PARAMS, __global DST_DATA_T *restrict dst FUSED_OPS_PARAMS) {
  __local union { images_t images; uchar reserved[BOX_RESERVED_BYTES]; } room;
  const INDEX_T box = THIS_BOX, dst_box = DST_BOX_AT(box);
  const uint item = THIS_ITEM, dst_skew = SKEW(DST);
  carry(&room.images, box, item, SOURCE_ARGS FUSED_OPS_ARGS);
  barrier(CLK_LOCAL_MEM_FENCE);

  task_t task;
  const INDEX_T before = DST_LINE_BEFORE(box);
  const uint length = DST_LINE % DST_OWN || HAS_HALO ? min((INDEX_T)DST_LINE - before, (INDEX_T)DST_RUN) : DST_RUN;
  const bool starts_ragged = !HAS_HALO || before == 0, ends_ragged = !HAS_HALO || DST_LINE - before <= DST_RUN;
  const uint last_vector_end = max(length, DST_NVECT - 1u) - (DST_NVECT - 1);
  // Vectors are counted from a run's first whole sector. A ragged start has a few before that.
  UNROLL_ON_GPU for (int head = 0; head < (DST_ALIGNMENT < DST_SECTOR ? 2 : 1); head++) if (head ? starts_ragged : item < DST_BUSY_ITEMS)
  FOR_EACH_TASK(DST_RUNS, head ? DST_SECTOR / DST_NVECT : DST_RUN_VECTORS, head ? BOX_GROUP_SIZE : DST_BUSY_ITEMS) {
    const INDEX_T start = dst_box + OF_RUN(DST, RUN_AT, INDEX_T);
    const INDEX_T at = (DST_ALIGNMENT < DST_SECTOR ? (start + DST_SECTOR - 1) & -DST_SECTOR : start) + task.place * DST_NVECT - head * DST_SECTOR;
    const uint along = at - start;  // It wraps where the vector starts before the run.
    const bool own_sector = !HAS_HALO || DST_OWN % DST_SECTOR == 0 || (int)(along - task.place * DST_NVECT % DST_SECTOR) < DST_OWN;
    // -along lies as far into a word as start.
    if (along < last_vector_end && own_sector && DST_HAS_RUN(box, task.first + task.later))
      write_out(&room.images, dst_skew + OF_RUN(DST, RUN_SLOT, uint) + along, EARLY_BY(-along), along, at, DST_NVECT, SOURCE_ARGS, dst FUSED_OPS_ARGS);
  }

#if DST_ALIGNMENT < DST_NVECT
  // A ragged end shares its vector with another run, and goes element by element.
  UNROLL_ON_GPU for (int at_end = 0; at_end < 2; at_end++) if (at_end ? ends_ragged : starts_ragged) FOR_EACH_TASK(DST_RUNS, DST_NVECT, BOX_GROUP_SIZE) {
    const INDEX_T start = dst_box + OF_RUN(DST, RUN_AT, INDEX_T);
    const int first_vector = PLACE_IN(starts_ragged ? DST_NVECT : DST_SECTOR, -start);
    const int end = HAS_HALO ? min(length, DST_OWN + PLACE_IN(DST_SECTOR, -(start + DST_OWN))) : length;
    const int along = task.place + (at_end ? end - PLACE_IN(DST_NVECT, start + end) : 0);
    if (along < end && (along >= first_vector) == at_end && DST_HAS_RUN(box, task.first + task.later))
      write_out(&room.images, dst_skew + OF_RUN(DST, RUN_SLOT, uint) + along, EARLY_BY(start), along, start + along, 1, SOURCE_ARGS, dst FUSED_OPS_ARGS);
  }
#endif
}
