package kernels

import (
	"slices"

	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// mostPartialSums keeps split-K's buffer within 256 MiB.
const mostPartialSums = 1 << 26

// partCounts lists the ways to split a K that is this many slices deep.
func (j gemmJob) partCounts(slicesOfK int64) []int64 {
	counts := []int64{1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48, 64, 128, 256}
	return slices.DeleteFunc(counts, func(parts int64) bool {
		return parts > 1 && (parts > slicesOfK || parts*j.out.Stored() > mostPartialSums)
	})
}

// partsToFill splits K up to most ways, until each compute unit has about perUnit work-groups.
func (j gemmJob) partsToFill(groups, perUnit, most int64) int64 {
	if groups >= j.device.ComputeUnits {
		return 1
	}
	return slices.Max(j.partCounts(min(most, perUnit*j.device.ComputeUnits/groups)))
}

func (j gemmJob) splitInto(usual, slicesOfK int64) gemmJob {
	j.parts = j.tunable("SPLIT_K", usual, j.partCounts(slicesOfK)...)
	return j
}

// partialSums is what the multiply writes when K is split: the raw product of each part.
func (j gemmJob) partialSums() op.Tensor {
	sumType := op.F32
	if j.Accumulator == op.I32 {
		sumType = op.I32
	}
	return op.Plain("partial_sums", sumType, op.Shape{j.parts * j.out.Stored() / j.N, j.N})
}

// planFinish adds the parts. It has the epilogue, which makes it the main kernel.
func (j gemmJob) planFinish(variant string) {
	parts, rows := j.partialSums(), j.out.Stored()/j.N
	lanes := min(j.widestVector(parts, j.out), ints.FloorPowerOfTwo(j.N))
	k := j.newKernel(lanes)
	k.Define(gen.FromVariant, "SPLIT_K", j.parts)
	k.Define(gen.FromLayout, "DST_ROWS", rows)
	k.Input("parts", parts, gen.Rows(parts))
	k.Epilogue(j.gemmEpilogue(j.stage, j.sum(), j.out))
	grid := gridOf(rows*ints.CeilDiv(j.N, lanes), j.groupSize(128))
	j.add(Launch{Name: "gemm_finish", Variant: variant, Role: RoleMain, Output: j.out, Grid: grid}, k, "gemm_finish.cl")
}
