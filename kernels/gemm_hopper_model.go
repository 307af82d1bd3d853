package kernels

import (
	"math"

	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
)

// An H100's costs in nanoseconds, fitted to the times of many tilings of many shapes. They only
// have to rank the tilings of one problem.
const (
	nsPerColumn      = 0.98   // 64 rows by one column, for one slice
	nsToReadA        = 24     // 64 rows of a slice, which narrow tiles cannot hide
	nsPerStage       = 60     // waiting on a stage's barrier
	nsPerLine        = 0.29   // copying one aligned line of a slice,
	nsPerLineAndUnit = 0.0062 // and more for each multiprocessor that is copying too
	nsPerFirstByte   = 0.0008 // nothing is multiplied until the first stage is full
	nsPerEpilogue    = 150
	nsPerStoredByte  = 0.016
	nsPerCheapStep   = 0.015 // for one output
	nsPerStreamed    = 0.017 // one element of an operand as large as the result
	nsToFinishParts  = 2400
	nsPerPartialByte = 0.0004
	nsToTradeRoles   = 150 // starting more than one warpgroup
	memoryBytesPerNS = 2900
	cachedBytes      = 42e6
)

// hopperModel estimates the time of a problem's tilings.
type hopperModel struct {
	gemmJob
	layers int64
	// aLine and bLine are the cost of copying a line, against an aligned one.
	aLine, bLine float64
	bAlongK      bool
	chain        chainCost
	memoryNS     float64
}

func (j gemmJob) newHopperModel(a, b copyable) hopperModel {
	h := hopperModel{gemmJob: j, layers: batches(j.out), aLine: a.lineCost(), bLine: b.lineCost(), bAlongK: b.alongK, chain: j.chainCost()}
	bytes := a.Bytes() + b.Bytes() + j.out.Bytes()*(1+h.chain.streamed)
	if bytes > cachedBytes {
		h.memoryNS = float64(bytes) / memoryBytesPerNS
	}
	return h
}

// lineCost grows where a line straddles cache lines, and again where it straddles sectors.
func (c copyable) lineCost() float64 {
	switch pitch := c.pitch() * c.Type.Size(); {
	case pitch%gen.CacheLineBytes == 0 || gen.CacheLineBytes%pitch == 0:
		return 1
	case pitch%gen.SectorBytes == 0:
		return 1.7
	}
	return 2.5
}

func (h hopperModel) estimateNS(t hopperTiling) float64 {
	down, across := ints.CeilDiv(h.M, t.m), ints.CeilDiv(h.N, t.n)
	tiles, units := down*across*h.layers*t.parts, h.device.ComputeUnits
	rows, cols := float64(h.M)/float64(down), float64(h.N)/float64(across)
	multiply, epilogue := h.multiplyNS(t, rows, cols, min(tiles, units)), h.epilogueNS(t, rows*cols)

	// A thin last wave runs faster than a full one, which shares the cache and the power.
	waves := max(1, 0.75*float64(ints.CeilDiv(tiles, units))+0.25*float64(tiles)/float64(units))
	total := waves * (multiply + epilogue)
	if t.turns == 2 {
		alone := 2.1 * epilogue // One warpgroup does the work of two.
		total = multiply + (waves-1)*max(multiply, (multiply+alone)/2) + alone
	}
	total = math.Sqrt(math.Hypot(total*total, h.memoryNS*h.memoryNS)) + nsPerFirstByte*float64(t.stageBytes())
	if t.team()*t.turns > 1 {
		total += nsToTradeRoles
	}
	if t.parts > 1 {
		total += nsToFinishParts + nsPerPartialByte*float64(4*t.parts*h.out.Stored())
	}
	return total
}

func (h hopperModel) multiplyNS(t hopperTiling, rows, cols float64, busyUnits int64) float64 {
	n, depth, bLine := float64(t.n), float64(t.slices), h.bLine
	if !h.bAlongK && t.n%64 != 0 && t.n > 32 {
		bLine *= 3 // Boxes of half a cache line.
	}
	// The multiprocessors of a band ask for the same lines of B at the same time, and share them.
	if band := min(ints.CeilDiv(h.M, t.m), 2048/t.m); band >= 16 && t.m == 64 && t.n == 256 {
		bLine *= 0.55
	} else {
		bLine *= math.Pow(float64(band), -0.1)
	}
	products := nsPerStage + depth*float64(t.m/64)*max(n*nsPerColumn, nsToReadA+n*nsPerColumn/2)
	copies := depth * (rows*h.aLine + cols*bLine) * (nsPerLine + nsPerLineAndUnit*float64(busyUnits))
	stages := ints.CeilDiv(h.stagesOfK(t), t.parts)
	total := float64(stages) * math.Hypot(products, copies)
	if t.mostStages() < min(4, stages) {
		total *= 1.08
	}
	// At the power limit, over a deep K, the largest tiles measure slower than their copies suggest.
	if t.turns == 1 && t.sums() > 128 && stages > 64 {
		total *= 1.1
	}
	return total
}

func (h hopperModel) epilogueNS(t hopperTiling, outputs float64) float64 {
	perOutput := nsPerStoredByte*float64(h.out.Type.Size()) + nsPerCheapStep*float64(h.chain.work) + nsPerStreamed*float64(h.chain.streamed)
	if t.parts > 1 {
		perOutput = nsPerStoredByte * 4
	}
	switch {
	case !t.isCrowded():
	case t.parts == 1 && !h.chain.isNothing():
		perOutput *= 10 // The epilogue would spill.
	case t.turns == 1 && t.sums() > 128:
		perOutput *= 2
	}
	return nsPerEpilogue + outputs*perOutput
}
