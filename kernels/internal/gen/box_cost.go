package gen

import "math"

// What a box costs a multiprocessor and the memory, in cycles. These were fitted to choose well among about
// 7,000 timed boxes of 8-bit and 16-bit transposes on an H100, so they overstate what is risky.
const (
	itemsPerPass = 512

	cyclesPerBox, cyclesPerSourceRun = 380, 0.55
	cyclesPerLoadPass                = 70
	// A multiprocessor fetches runs no faster, however short they are.
	leastCyclesPerSourceRun = 2.2
	// A pass takes longer if it must divide to find its runs, count seams or shift quads into place.
	cyclesPerIrregularPass, cyclesPerSeamInPass, cyclesPerShiftedPass = 16, 45, 54
	// Computing on vectors takes this long for each lane in a pass.
	cyclesToComputeFirst, cyclesToComputeLast = 15, 42
	// exposedMoves is the share of the moves' time that other groups do not hide.
	exposedMoves = 0.35
	// Larger images take room from the cache that loads wait in.
	roomyBytes, cyclesIfCramped = 40 << 10, 225

	bytesPerCycle, cyclesPerDstRun = 12.8, 0.2
	// A run shares sectors with other boxes at the ends of a line, or without a halo at both its own.
	cyclesPerRaggedEnd = 5.5
	// That costs more among runs that lie far apart.
	cyclesPerFarRaggedEnd, farBytes = 2, 64 << 10
	// Writing such a pair of sectors holds the cache up as long as moving this many bytes would.
	shortestStretchBytes, stretchBytesPerCycle = 560, 500
)

// traffic counts the bytes that are a box's own.
func (b Box) traffic(dst image) float64 {
	return float64(dst.runs * dst.own * (b.sourceBytes() + b.dst.bytes))
}

// cost is a box's cycles in a multiprocessor, besides its moves, and in the memory.
type cost struct{ vectors, memory float64 }

// with adds the moves. The two sides overlap, but not wholly.
func (c cost) with(moves float64) float64 { return math.Hypot(c.vectors+exposedMoves*moves, c.memory) }

func (b Box) vectorCycles(sources []image, dst image, groupSize int64) float64 {
	passes := func(m image, each float64) float64 {
		if m.period > 1 && m.busyItems(groupSize)%(m.period*m.vectors) != 0 {
			each += cyclesPerIrregularPass
		}
		return (each + cyclesPerSeamInPass*float64(len(m.seams))) * float64(m.passes(groupSize))
	}
	load, store := float64(cyclesPerLoadPass), 0.0
	if b.computing == First {
		load += cyclesToComputeFirst * float64(b.lanes)
	}
	if b.computing == Last {
		store += cyclesToComputeLast * float64(b.dstLanes)
	}
	if dst.alignment < quad && b.MovesQuads() {
		store += cyclesPerShiftedPass
	}
	cycles, sourceRuns := cyclesPerBox+passes(dst, store), 0.0
	for _, source := range sources {
		cycles += passes(source, load)
		sourceRuns += float64(source.tensors * source.runs)
	}
	if b.localBytes(sources, dst) > roomyBytes {
		cycles += cyclesIfCramped
	}
	return max((cycles+cyclesPerSourceRun*sourceRuns)*float64(groupSize)/itemsPerPass, leastCyclesPerSourceRun*sourceRuns)
}

// memoryCycles leaves out what depends on the order of the boxes.
func (b Box) memoryCycles(dst image) float64 {
	cycles := b.traffic(dst)/bytesPerCycle + cyclesPerDstRun*float64(dst.runs)
	if dst.alignment >= b.sector {
		return cycles
	}
	stretch, each := dst.own, float64(cyclesPerRaggedEnd)
	if dst.run > dst.own {
		stretch = dst.line
	}
	if b.widestGap(dst)*b.dst.bytes > farBytes {
		each += cyclesPerFarRaggedEnd
	}
	each += float64(max(0, shortestStretchBytes-stretch*(b.sourceBytes()+b.dst.bytes))) / stretchBytesPerCycle
	return cycles + each*float64(dst.runs*dst.own)/float64(stretch)
}
