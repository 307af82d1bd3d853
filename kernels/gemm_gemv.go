package kernels

import (
	"gputop/device"
	"gputop/kernels/internal/gen"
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

func (j gemmJob) planGEMV() {
	thinIsA := j.M <= j.N
	thin, wide, thinLines, wideLines, thinAlongK, alongK := j.a, j.b, j.M, j.N, !j.TransA, j.TransB
	if !thinIsA {
		thin, wide, thinLines, wideLines, thinAlongK, alongK = j.b, j.a, j.N, j.M, j.TransB, !j.TransA
	}
	lanes := j.widestVector(wide)
	if j.onCPU() {
		lanes = 16
	}
	teamLines, slices := lanes, j.K
	if alongK {
		teamLines, slices = 1, ceilDiv(j.K, lanes)
	}
	// Each work-item leaves its sums in local memory, beside one spare.
	mostItems := j.groupSize(floorPowerOfTwo(min(256, (j.device.LocalBytes-1)/(4*(thinLines*teamLines+1)))))
	groupSize, team, unroll := mostItems, int64(1), min(8, floorPowerOfTwo(32/thinLines))
	groups := func() int64 { return ceilDiv(wideLines, groupSize/team*teamLines) * batches(j.out) }
	if j.onCPU() {
		groupSize, unroll = min(mostItems, 4), 2
	} else {
		// Teams grow until the device is full, as long as neighbours still read a run of bytes
		// together. Longer runs suit memory better, where K is deep enough to split instead.
		run := map[bool]int64{false: 64, true: 128}[j.K > 8192]
		mostTeam := groupSize / max(1, run/(lanes*wide.Type.Size()))
		if alongK {
			team, mostTeam = min(32, groupSize, ceilPowerOfTwo(slices)), groupSize
		}
		for team < mostTeam && 2*team <= slices && groups() < 3*j.device.ComputeUnits {
			team *= 2
		}
	}
	groupSize = j.tunable("GEMV_GROUP_SIZE", groupSize, powersOfTwo(mostItems)...)
	team = j.tunable("GEMV_TEAM", min(team, groupSize), powersOfTwo(groupSize)...)
	unroll = j.tunable("GEMV_UNROLL", unroll, powersOfTwo(16)...)
	j = j.splitInto(j.partsToFill(groups(), 4, slices/(4*team*unroll)), slices)

	k := j.newKernel(lanes)
	k.Define(gen.FromLayout, "THIN_IS_A", thinIsA)
	k.Define(gen.FromLayout, "THIN_ALONG_K", thinAlongK)
	k.Define(gen.FromLayout, "WIDE_ALONG_K", alongK)
	k.Define(gen.FromVariant, "GEMV_GROUP_SIZE", groupSize)
	k.Define(gen.FromVariant, "GEMV_TEAM", team)
	k.Define(gen.FromVariant, "GEMV_UNROLL", unroll)
	k.Input("thin", asStored(thin), gen.Rows(asStored(thin)))
	k.Input("wide", asStored(wide), gen.Rows(asStored(wide)))
	j.addMain("gemv", k, device.Grid{Groups: groups() * j.parts, GroupSize: groupSize}, "")
}
