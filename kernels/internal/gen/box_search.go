package gen

import (
	"cmp"
	"math"
	"slices"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

const (
	// finalists bounds the boxes whose moves are planned, since the interface plans at each keystroke.
	finalists = 24
	// mostElementsEach keeps a small group's unrolled moves quick to compile.
	mostElementsEach = 256
	// A work-item that fetches more needs over 32 registers, and a multiprocessor then holds a group less.
	mostFetchedBytes, crowdedSlowdown = 96, 1.12
)

// candidate is a box with its costs: the turns that a compute unit takes, the cycles of each,
// and the least that the whole can come to.
type candidate struct {
	Box
	cost
	turns, least float64
}

func (b Box) weigh(job BoxJob) (c *candidate, fits bool) {
	source, dst := b.images()
	if source.elements*b.sourceImageBytes+dst.elements*b.dstImageBytes > job.ImageBytes || source.elements+dst.elements > job.GroupSize*mostElementsEach {
		return nil, false
	}
	c = &candidate{turns: float64(ints.CeilDiv(b.Count(), job.ComputeUnits)), cost: b.costOf(source, dst, job)}
	var misses float64
	c.Box, misses = b.ordered(source, dst, job)
	c.memory += misses
	if source.passes(job.GroupSize)*b.lanes*job.SourceBytes > mostFetchedBytes {
		c.turns *= crowdedSlowdown
	}
	c.least = c.turns * c.with(b.leastMoveCycles(job.GroupSize))
	return c, true
}

// Best grows a box of one element into the one that should take least time, and gives that in cycles.
func (b Box) Best(job BoxJob) (Box, float64) {
	all := b.candidates(job)
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(a.least, b.least) })
	best, leastCycles := b, math.Inf(1)
	for _, c := range all[:min(len(all), finalists)] {
		if c.least >= leastCycles {
			break
		}
		_, moving := c.shareMoves(job.GroupSize)
		if cycles := c.turns * c.with(moving); cycles < leastCycles {
			best, leastCycles = c.Box, cycles
		}
	}
	return best, leastCycles
}

// candidates lists the boxes that fit, with many lengths of run in each tensor.
func (b Box) candidates(job BoxJob) (all []*candidate) {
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
