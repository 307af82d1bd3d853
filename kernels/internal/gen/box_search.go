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
)

// Room is what a device offers the boxes.
type Room struct {
	LocalBytes, GroupSize, ComputeUnits int64
}

// UsualLocalBytes lets four groups of 512 share an H100's multiprocessor.
const UsualLocalBytes = 48 << 10

// share is how many times the usual registers and cache a group has, since it leaves room for fewer others.
func (r Room) share() float64 { return max(1, float64(r.LocalBytes)/UsualLocalBytes) }

// LocalBytes is what the box's images take.
func (b Box) LocalBytes() int64 { return b.localBytes(b.images()) }

// candidate is a box with its costs: the turns that a compute unit takes, the cycles of each,
// and the least that the whole can come to.
type candidate struct {
	Box
	cost
	turns, least float64
}

func (b Box) weigh(room Room) (c *candidate, fits bool) {
	sources, dst := b.images()
	elements := dst.elements
	for _, source := range sources {
		elements += source.elements
	}
	if b.localBytes(sources, dst) > room.LocalBytes || elements > room.GroupSize*mostElementsEach {
		return nil, false
	}
	c = &candidate{cost: b.costOf(sources, dst, room.GroupSize), turns: float64(ints.CeilDiv(b.Count(), room.ComputeUnits))}
	var misses float64
	c.Box, misses = b.ordered(sources, dst)
	c.memory += c.perMiss * misses
	c.least = c.turns * c.with(b.leastMoveCycles(sources, room.GroupSize))
	return c, true
}

func (c candidate) cycles(groupSize int64) float64 {
	sources, dst := c.images()
	moving := 0.0
	for _, source := range sources {
		moving += c.movingCycles(source, dst, groupSize)
	}
	return c.turns * c.with(moving)
}

// Best grows a box of one element into the one that should take least time, and gives that in cycles.
func (b Box) Best(room Room) (Box, float64) {
	b.share = room.share()
	all := b.candidates(room)
	for spliced, worthwhile := b.spliced(); worthwhile; spliced, worthwhile = spliced.spliced() {
		all = append(all, spliced.candidates(room)...)
	}
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(a.least, b.least) })
	best, leastCycles := b, math.Inf(1)
	for _, c := range all[:min(len(all), finalists)] {
		if c.least >= leastCycles {
			break
		}
		if cycles := c.cycles(room.GroupSize); cycles < leastCycles {
			best, leastCycles = c.Box, cycles
		}
	}
	return best, leastCycles
}

// candidates lists the boxes that fit, with many lengths of run in each tensor.
func (b Box) candidates(room Room) (all []*candidate) {
	longer := func(run int64) int64 { return run + max(1, run/8) }
	longest := room.LocalBytes / b.sources[0].imageBytes
	seen := map[op.Point]bool{}
	var last Box
	for sourceRun := int64(1); sourceRun <= longest; sourceRun = longer(sourceRun) {
		start := b
		for _, source := range b.sources {
			start = start.grown(source.axes, sourceRun)
		}
		if start.size == last.size {
			continue
		}
		last = start
		for dstRun := int64(1); dstRun <= longest; dstRun = longer(dstRun) {
			box := start.grown(b.dst.axes, dstRun)
			if seen[box.size] {
				continue
			}
			seen[box.size] = true
			bare, fits := box.weigh(room)
			if !fits {
				break
			}
			all = append(all, bare)
			if haloed := box.withHalo(); haloed.halo != box.halo {
				if c, fits := haloed.weigh(room); fits {
					all = append(all, c)
				}
			}
		}
	}
	return all
}
