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
	cyclesPerBox, cyclesPerLoadPass, cyclesPerStorePass = 40, 110, 70
	cyclesPerSourceRun, cyclesPerDstRun                 = 1.7, 0.9
	cyclesPerSharedSectors                              = 4
	// A pass takes longer if it must divide to find its runs, or convert and compute. These are estimates.
	cyclesPerIrregularPass, cyclesPerComputedLane = 40, 20
)

// finalists bounds the boxes whose moves are planned, since the interface plans at each keystroke.
const finalists = 24

// BoxJob is what a device offers the boxes, and what they have to do.
type BoxJob struct {
	// Elements bounds the two images together.
	Elements, GroupSize, ComputeUnits, Sources int64
	// Computes says that vectors are worked on as they leave local memory.
	Computes bool
}

// Best grows a box of one element into the one that should take least time.
func (b Box) Best(job BoxJob) Box {
	type candidate struct {
		Box
		turns, others, least float64
	}
	var all []candidate
	for _, box := range b.fitting(job.Elements) {
		c := candidate{Box: box, turns: float64(ints.CeilDiv(box.Count(), job.ComputeUnits)), others: box.vectorCycles(job)}
		c.least = c.turns * (c.others + box.leastMoveCycles(job.GroupSize))
		all = append(all, c)
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(a.least, b.least) })
	best, leastCycles := b, math.Inf(1)
	for _, c := range all[:min(len(all), finalists)] {
		if c.least >= leastCycles {
			break
		}
		_, moveCycles := c.shareMoves(job.GroupSize)
		if cycles := c.turns * (c.others + moveCycles); cycles < leastCycles {
			best, leastCycles = c.Box, cycles
		}
	}
	return best
}

// fitting lists boxes with many lengths of run in each tensor.
func (b Box) fitting(elements int64) (boxes []Box) {
	longer := func(run int64) int64 { return run + max(1, run/8) }
	seen := map[op.Point]bool{}
	var last Box
	for sourceRun := int64(1); sourceRun <= elements/2; sourceRun = longer(sourceRun) {
		start := b.grown(b.source, sourceRun)
		if start.size == last.size {
			continue
		}
		last = start
		for dstRun := int64(1); dstRun <= elements/2; dstRun = longer(dstRun) {
			box := start.grown(b.dst, dstRun)
			if seen[box.size] {
				continue
			}
			seen[box.size], box = true, box.withHalo()
			source, dst := box.images()
			if source.elements+dst.elements > elements {
				break
			}
			boxes = append(boxes, box)
		}
	}
	return boxes
}

// vectorCycles is the cost of filling one image and emptying the other.
func (b Box) vectorCycles(job BoxJob) float64 {
	cyclesOf := func(m image, perPass, perRun float64) float64 {
		if m.period > 1 && m.busyItems(job.GroupSize)%(m.period*m.vectors) != 0 {
			perPass += cyclesPerIrregularPass
		}
		return perPass*float64(m.passes(job.GroupSize)) + perRun*float64(m.runs)
	}
	source, dst := b.images()
	sharing := 0.0
	if dst.run > dst.own {
		sharing = float64(dst.own) / float64(dst.line)
	} else if dst.alignment < b.sector {
		sharing = 1
	}
	perStorePass := float64(cyclesPerStorePass)
	if job.Computes {
		perStorePass += float64(cyclesPerComputedLane * b.lanes)
	}
	return cyclesPerBox + float64(job.Sources)*cyclesOf(source, cyclesPerLoadPass, cyclesPerSourceRun) +
		cyclesOf(dst, perStorePass, cyclesPerDstRun+sharing*cyclesPerSharedSectors)
}
