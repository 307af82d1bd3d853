package gen

import "math"

// What a box costs a multiprocessor and the memory, in cycles. These were fitted to choose well among about
// 7,000 timed boxes of 8-bit and 16-bit transposes on an H100, so they overstate what is risky. The costs of
// ragged runs and lines were then raised, to choose splicing where it measured faster.
const (
	itemsPerPass = 512

	cyclesPerBox, cyclesPerVectorByte     = 570, 15
	cyclesPerLoadPass, cyclesPerStorePass = 145, 10
	// A pass takes longer if it must divide to find its runs, or compute.
	cyclesPerIrregularPass, cyclesToComputeFirst, cyclesToComputeLast = 48, 460, 400
	// exposedMoves is the share of the moves' time that other groups do not hide.
	exposedMoves = 0.76

	bytesPerCycle, cyclesPerSourceRun = 13.4, 2.3
	// A run shares sectors with other boxes at the ends of a line, or without a halo at both its own.
	cyclesPerRaggedLane, cyclesPerRaggedRun = 0.37, 15
	// That costs more among runs that lie far apart.
	cyclesPerFarRaggedRun, farBytes = 28, 64 << 10
	// Writing such a pair of sectors holds the cache up as long as moving this many bytes would.
	shortestStretchBytes = 560
)

// traffic counts the bytes that are a box's own.
func (b Box) traffic(dst image) float64 {
	return float64(dst.runs * dst.own * (b.sourceBytes() + b.dst.bytes))
}

// cost is a box's cycles in a multiprocessor, besides its moves, and in the memory.
type cost struct{ vectors, memory float64 }

// with adds the moves. The two sides overlap, but not wholly.
func (c cost) with(moves float64) float64 { return math.Hypot(c.vectors+exposedMoves*moves, c.memory) }

// costOf leaves out what depends on the order of the boxes.
func (b Box) costOf(sources []image, dst image, groupSize int64) (c cost) {
	passes := func(m image, each int64) float64 {
		if m.jump != 0 || m.period > 1 && m.busyItems(groupSize)%(m.period*m.vectors) != 0 {
			each += cyclesPerIrregularPass
		}
		return float64(each * m.passes(groupSize))
	}
	load, store := int64(cyclesPerLoadPass), int64(cyclesPerStorePass)
	if b.computing == First {
		load += cyclesToComputeFirst
	}
	if b.computing == Last {
		store += cyclesToComputeLast
	}
	c.vectors, c.memory = cyclesPerBox+passes(dst, store), b.traffic(dst)/bytesPerCycle
	for _, source := range sources {
		c.vectors += cyclesPerVectorByte*float64(b.lanes*source.imageBytes) + passes(source, load)
		c.memory += cyclesPerSourceRun * float64(source.tensors*source.runs)
	}
	c.vectors *= float64(groupSize) / itemsPerPass
	if dst.alignment == b.sector {
		return c
	}

	stretch, each := dst.own, float64(cyclesPerRaggedRun)
	if dst.run > dst.own {
		stretch, each = dst.line, 0
	}
	if b.widestGap(dst)*b.dst.bytes > farBytes {
		each += cyclesPerFarRaggedRun
	}
	each += float64(max(0, shortestStretchBytes-stretch*(b.sourceBytes()+b.dst.bytes))) / bytesPerCycle
	ragged := float64(dst.runs*dst.own) / float64(stretch)
	return cost{c.vectors + ragged*cyclesPerRaggedLane*float64(b.lanes), c.memory + ragged*each}
}
