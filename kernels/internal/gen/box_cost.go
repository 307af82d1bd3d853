package gen

import "math"

// What a box costs a multiprocessor and the memory, in cycles. These were fitted to choose well among about
// 7,000 timed boxes of 8-bit and 16-bit transposes on an H100, so they overstate what is risky.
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
	cyclesPerRaggedLane, cyclesPerRaggedRun = 0.37, 10
	// Writing such a pair of sectors holds the cache up as long as moving this many bytes would.
	shortestStretchBytes = 560
)

// BoxJob is what a device offers the boxes, and what they have to do.
type BoxJob struct {
	// ImageBytes bounds the two images together.
	ImageBytes, GroupSize, ComputeUnits int64
	// Sources go through the boxes, and an element of each takes SourceBytes in all.
	Sources, SourceBytes, DstBytes int64
	// Vectors may be worked on before or after they pass through local memory.
	ComputesFirst, ComputesLast bool
}

func (job BoxJob) trafficOf(dst image) float64 {
	return float64(dst.runs * dst.own * (job.SourceBytes + job.DstBytes))
}

// cost is a box's cycles in a multiprocessor, besides its moves, and in the memory.
type cost struct{ vectors, memory float64 }

// with adds the moves. The two sides overlap, but not wholly.
func (c cost) with(moves float64) float64 { return math.Hypot(c.vectors+exposedMoves*moves, c.memory) }

// costOf leaves out what depends on the order of the boxes.
func (b Box) costOf(source, dst image, job BoxJob) (c cost) {
	passes := func(m image, each int64) float64 {
		if m.period > 1 && m.busyItems(job.GroupSize)%(m.period*m.vectors) != 0 {
			each += cyclesPerIrregularPass
		}
		return float64(each * m.passes(job.GroupSize))
	}
	load, store := int64(cyclesPerLoadPass), int64(cyclesPerStorePass)
	if job.ComputesFirst {
		load += cyclesToComputeFirst
	}
	if job.ComputesLast {
		store += cyclesToComputeLast
	}
	c.vectors = cyclesPerBox + cyclesPerVectorByte*float64(b.lanes*b.sourceImageBytes) + passes(source, load) + passes(dst, store)
	c.vectors *= float64(job.GroupSize) / itemsPerPass
	c.memory = job.trafficOf(dst)/bytesPerCycle + cyclesPerSourceRun*float64(job.Sources*source.runs)
	if dst.alignment == b.sector {
		return c
	}

	stretch, each := dst.own, float64(cyclesPerRaggedRun)
	if dst.run > dst.own {
		stretch, each = dst.line, 0
	}
	each += float64(max(0, shortestStretchBytes-stretch*(job.SourceBytes+job.DstBytes))) / bytesPerCycle
	ragged := float64(dst.runs*dst.own) / float64(stretch)
	return cost{c.vectors + ragged*cyclesPerRaggedLane*float64(b.lanes), c.memory + ragged*each}
}
