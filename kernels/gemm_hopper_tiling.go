package kernels

import (
	"cmp"
	"slices"

	"gputop/kernels/internal/ints"
)

// hopperTiling is one way to cut a GEMM up for gemm_hopper.cl.
type hopperTiling struct {
	m, n, turns, slices, parts int64
	// aLines is how many of the tile's rows are copied.
	aLines     int64
	estimateNS float64
}

// team is the number of warpgroups that share a tile.
func (t hopperTiling) team() int64 {
	switch {
	case t.turns == 2:
		return 1
	case t.m == 256:
		return 2
	}
	return t.m / 64
}

// sums counts one work-item's.
func (t hopperTiling) sums() int64 { return t.m * t.n / 128 / t.team() }

// isCrowded reports whether the sums leave too few registers for a chain of post-ops.
func (t hopperTiling) isCrowded() bool { return t.sums() > 128 || t.team() == 3 && t.sums() > 64 }

func (t hopperTiling) stageBytes() int64 { return t.slices * (t.aLines + t.n) * hopperSliceBytes }

func (t hopperTiling) mostStages() int64 {
	return min(mostHopperStages, (hopperRingBytes-(t.m-t.aLines)*hopperSliceBytes)/t.stageBytes())
}

// usualStages is fewer than fit where small tiles share operands. With a deep ring the
// multiprocessors drift apart, and no longer ask L2 for the same lines at the same time.
func (j gemmJob) usualStages(t hopperTiling) int64 {
	if j.M > 2*t.m && t.stageBytes() <= 32<<10 {
		return min(t.mostStages(), (128<<10)/t.stageBytes())
	}
	return t.mostStages()
}

// fits leaves each work-item a few dozen registers beside its sums, and the ring a stage to spare.
func (t hopperTiling) fits() bool {
	return t.sums() <= 192 && (t.team() < 3 || t.sums() <= 96) && t.mostStages() >= 3
}

// stagesOfK is how many stages it takes to go through K once.
func (j gemmJob) stagesOfK(t hopperTiling) int64 {
	return ints.CeilDiv(j.K*j.a.Type.Size(), t.slices*hopperSliceBytes)
}

func hopperTileShapes() (all []hopperTiling) {
	for m := int64(64); m <= 256; m += 64 {
		for n := int64(32); n <= 256; n += 32 {
			for _, depth := range powersOfTwo(4) {
				all = append(all, hopperTiling{m: m, n: n, turns: 1, slices: depth}, hopperTiling{m: m, n: n, turns: 2, slices: depth})
			}
		}
	}
	return all
}

func (j gemmJob) hopperTilings(a, b copyable) (all []hopperTiling) {
	model := j.newHopperModel(a, b)
	for _, t := range hopperTileShapes() {
		if t.aLines = t.m; a.alongK {
			t.aLines = min(t.m, ints.RoundUp(j.M, 8))
		}
		if !t.fits() {
			continue
		}
		for _, t.parts = range j.partCounts(j.stagesOfK(t)) {
			t.estimateNS = model.estimateNS(t)
			all = append(all, t)
		}
	}
	return all
}

// chooseHopperTiling takes the quickest of the tilings that the overrides leave.
func (j gemmJob) chooseHopperTiling(a, b copyable) hopperTiling {
	left := j.hopperTilings(a, b)
	best := func() hopperTiling {
		return slices.MinFunc(left, func(x, y hopperTiling) int { return cmp.Compare(x.estimateNS, y.estimateNS) })
	}
	settle := func(name string, field func(hopperTiling) int64) {
		var allowed []int64
		for _, t := range left {
			allowed = append(allowed, field(t))
		}
		slices.Sort(allowed)
		value := j.tunable(name, field(best()), slices.Compact(allowed)...)
		left = slices.DeleteFunc(left, func(t hopperTiling) bool { return field(t) != value })
	}
	settle("WGMMA_TURNS", func(t hopperTiling) int64 { return t.turns })
	settle("WGMMA_TILE_M", func(t hopperTiling) int64 { return t.m })
	settle("WGMMA_TILE_N", func(t hopperTiling) int64 { return t.n })
	settle("SPLIT_K", func(t hopperTiling) int64 { return t.parts })
	settle("WGMMA_SLICES", func(t hopperTiling) int64 { return t.slices })
	return best()
}
