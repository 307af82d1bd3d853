package gen

import (
	"cmp"
	"math"
	"slices"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// What a box costs a multiprocessor besides its moves, in cycles. These were fitted to about 200
// timings of 8-bit transposes on an H100. Wider types wait for memory with almost any large box.
const (
	itemsPerPass = 512

	cyclesPerBox, cyclesPerLoadPass, cyclesPerStorePass = 40, 110, 70
	cyclesPerSourceRun, cyclesPerDstRun                 = 1.7, 0.9
	// A run shares sectors with other boxes at the ends of a line, or without a halo at both its own.
	cyclesPerLineEnds, cyclesPerRaggedRun = 4, 10
	// Writing such a pair of sectors holds the cache up as long as moving this many bytes would.
	shortestStretchBytes, bytesPerCycle = 520, 11.6
	// A pass takes longer if it must divide to find its runs, or convert and compute. These are estimates.
	cyclesPerIrregularPass, cyclesPerComputedLane = 40, 20
)

const (
	// finalists bounds the boxes whose moves are planned, since the interface plans at each keystroke.
	finalists = 24
	// mostElementsEach keeps a small group's unrolled moves quick to compile.
	mostElementsEach = 256
	// A work-item that fetches more needs over 32 registers, and a multiprocessor then holds a group less.
	mostFetchedBytes, crowdedSlowdown = 80, 1.12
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

// candidate is a box with its costs: the turns that a compute unit takes, the cycles of each
// besides the moves, and the least that the whole can come to.
type candidate struct {
	Box
	turns, others, least float64
}

func (b Box) weigh(job BoxJob) (c candidate, fits bool) {
	source, dst := b.images()
	if source.elements*b.sourceImageBytes+dst.elements*b.dstImageBytes > job.ImageBytes || source.elements+dst.elements > job.GroupSize*mostElementsEach {
		return c, false
	}
	c = candidate{Box: b, turns: float64(ints.CeilDiv(b.Count(), job.ComputeUnits)), others: b.vectorCycles(source, dst, job)}
	if source.passes(job.GroupSize)*b.lanes*job.SourceBytes > mostFetchedBytes {
		c.turns *= crowdedSlowdown
	}
	c.least = c.turns * (c.others + b.leastMoveCycles(job.GroupSize))
	return c, true
}

// Best grows a box of one element into the one that should take least time.
func (b Box) Best(job BoxJob) Box {
	all := b.candidates(job)
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(a.least, b.least) })
	best, leastCycles := b, math.Inf(1)
	for _, c := range all[:min(len(all), finalists)] {
		if c.least >= leastCycles {
			break
		}
		_, moving := c.shareMoves(job.GroupSize)
		if cycles := c.turns * (c.others + moving); cycles < leastCycles {
			best, leastCycles = c.Box, cycles
		}
	}
	return best
}

// candidates lists the boxes that fit, with many lengths of run in each tensor.
func (b Box) candidates(job BoxJob) (all []candidate) {
	longer := func(run int64) int64 { return run + max(1, run/8) }
	longest := job.ImageBytes / (b.sourceImageBytes + b.dstImageBytes)
	seen := map[op.Point]bool{}
	var last Box
	for sourceRun := int64(1); sourceRun <= longest; sourceRun = longer(sourceRun) {
		start := b.grown(b.source, sourceRun)
		if start.size == last.size {
			continue
		}
		last = start
		for dstRun := int64(1); dstRun <= longest; dstRun = longer(dstRun) {
			box := start.grown(b.dst, dstRun)
			if seen[box.size] {
				continue
			}
			seen[box.size] = true
			bare, fits := box.weigh(job)
			if !fits {
				break
			}
			all = append(all, bare)
			if haloed := box.withHalo(); haloed.halo != box.halo {
				if c, fits := haloed.weigh(job); fits {
					all = append(all, c)
				}
			}
		}
	}
	return all
}

// vectorCycles is the cost of filling one image and emptying the other.
func (b Box) vectorCycles(source, dst image, job BoxJob) float64 {
	cyclesOf := func(m image, perPass, perRun float64, computes bool) float64 {
		if m.period > 1 && m.busyItems(job.GroupSize)%(m.period*m.vectors) != 0 {
			perPass += cyclesPerIrregularPass
		}
		if computes {
			perPass += float64(cyclesPerComputedLane * b.lanes)
		}
		return perPass*float64(m.passes(job.GroupSize)*job.GroupSize)/itemsPerPass + perRun*float64(m.runs)
	}
	sources := float64(job.Sources)
	return cyclesPerBox + b.raggedCycles(dst, job) + cyclesOf(source, sources*cyclesPerLoadPass, sources*cyclesPerSourceRun, job.ComputesFirst) +
		cyclesOf(dst, cyclesPerStorePass, cyclesPerDstRun, job.ComputesLast)
}

// raggedCycles is the cost of the sectors that a box shares with others.
func (b Box) raggedCycles(dst image, job BoxJob) float64 {
	if dst.alignment == b.sector {
		return 0
	}
	stretch, cyclesEach := dst.own, float64(cyclesPerRaggedRun)
	if dst.run > dst.own {
		stretch, cyclesEach = dst.line, cyclesPerLineEnds
	}
	stretchBytes := float64(stretch * (job.SourceBytes + job.DstBytes))
	cyclesEach += max(0, shortestStretchBytes-stretchBytes) / bytesPerCycle
	return cyclesEach * float64(dst.runs*dst.own) / float64(stretch)
}
