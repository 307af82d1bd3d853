package kernels

import (
	"slices"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

const mostThinLines = 8

func (j gemmJob) gemvRefusal() string {
	switch {
	case min(j.M, j.N) > mostThinLines:
		return "needs a result of at most 8 rows or 8 columns"
	case j.accumulatesInHalf():
		return noHalfSums
	}
	return ""
}

func (j gemmJob) gemvPriority() (int, string) {
	// Below this, a kernel's time is mostly the latency of its first loads.
	const smallOperand = 1 << 20
	thin, wide := min(j.M, j.N), max(j.M, j.N)
	switch {
	case wide < 16*thin:
		return 1, "neither operand is much the larger"
	case thin > 1 && j.hopperRefusal() == "" && j.a.Bytes()+j.b.Bytes() > smallOperand:
		return 36, "the tensor cores multiply several vectors for less"
	}
	return 45, "reads the large operand once, with nothing padded or packed"
}

// gemvWalk is how gemm_gemv.cl shares out the wide operand. Its terms are that file's.
type gemvWalk struct {
	wide                    op.Tensor
	alongK                  bool
	thinLines, wideLines    int64
	lanes, teamLines        int64
	slices                  int64
	groupSize, team, unroll int64
}

func (w gemvWalk) groupsPerLayer() int64 {
	return ints.CeilDiv(w.wideLines, w.groupSize/w.team*w.teamLines)
}

func (j gemmJob) planGEMV() {
	thinIsA := j.M <= j.N
	thin, thinAlongK, w := j.a, !j.TransA, gemvWalk{wide: j.b, alongK: j.TransB}
	if !thinIsA {
		thin, thinAlongK, w = j.b, j.TransB, gemvWalk{wide: j.a, alongK: !j.TransA}
	}
	j.chooseGEMVWalk(&w)
	j = j.splitInto(j.gemvParts(w), w.slices)

	k := j.newKernel(w.lanes)
	k.Define(gen.FromLayout, "THIN_IS_A", thinIsA)
	k.Define(gen.FromLayout, "THIN_ALONG_K", thinAlongK)
	k.Define(gen.FromLayout, "WIDE_ALONG_K", w.alongK)
	k.Define(gen.FromVariant, "GEMV_GROUP_SIZE", w.groupSize)
	k.Define(gen.FromVariant, "GEMV_TEAM", w.team)
	k.Define(gen.FromVariant, "GEMV_UNROLL", w.unroll)
	k.Input("thin", asStored(thin), gen.Rows(asStored(thin)))
	k.Input("wide", asStored(w.wide), gen.Rows(asStored(w.wide)))
	j.addMain("gemv", k, device.Grid{Groups: w.groupsPerLayer() * batches(j.out) * j.parts, GroupSize: w.groupSize}, "")
}

func (j gemmJob) chooseGEMVWalk(w *gemvWalk) {
	w.thinLines, w.wideLines, w.lanes = min(j.M, j.N), max(j.M, j.N), j.widestVector(w.wide)
	if j.onCPU() {
		w.lanes = 16
	}
	w.teamLines, w.slices = w.lanes, j.K
	if w.alongK {
		w.teamLines, w.slices = 1, ints.CeilDiv(j.K, w.lanes)
	}
	// Each work-item leaves its sums in local memory, beside one spare.
	mostItems := j.groupSize(ints.FloorPowerOfTwo(min(256, (j.device.LocalBytes-1)/(4*(w.thinLines*w.teamLines+1)))))
	w.groupSize, w.team, w.unroll = mostItems, 1, min(8, ints.FloorPowerOfTwo(32/w.thinLines))
	if j.onCPU() {
		w.groupSize = min(mostItems, 4)
	} else {
		j.growTeams(w)
	}
	w.groupSize = j.tunable("GEMV_GROUP_SIZE", w.groupSize, powersOfTwo(mostItems)...)
	w.team = j.tunable("GEMV_TEAM", min(w.team, w.groupSize), powersOfTwo(w.groupSize)...)
	w.unroll = j.tunable("GEMV_UNROLL", w.unroll, powersOfTwo(16)...)
}

// growTeams fills a GPU, as long as neighbours still read a run of bytes together. Longer runs
// suit memory better, where K is deep enough to split instead.
func (j gemmJob) growTeams(w *gemvWalk) {
	run := map[bool]int64{false: 64, true: 128}[j.K > 8192]
	mostTeam := w.groupSize / max(1, run/(w.lanes*w.wide.Type.Size()))
	if w.alongK {
		w.team, mostTeam = min(32, w.groupSize, ints.CeilPowerOfTwo(w.slices)), w.groupSize
	}
	for w.team < mostTeam && 2*w.team <= w.slices && w.groupsPerLayer()*batches(j.out) < 3*j.device.ComputeUnits {
		w.team *= 2
	}
}

func (j gemmJob) gemvParts(w gemvWalk) int64 {
	// A CPU's prefetcher follows only a few rows at once, so there a part is that few.
	if j.onCPU() && !w.alongK && w.thinLines == 1 && w.wide.Bytes() > 8<<20 {
		return slices.Max(j.partCounts(j.K / 16))
	}
	return j.partsToFill(w.groupsPerLayer()*batches(j.out), 4, w.slices/(4*w.team*w.unroll))
}
