package gen

import (
	"slices"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// mostWordsInTurn bounds the code that is unrolled.
const mostWordsInTurn = 40

// digit is one of a source's outer axes. Bundles lie at places along it, which are every positions apart.
type digit struct {
	op.Axis
	places, every int64
	// Work-items divide count of the places, and reach the others in rounds.
	count int64
}

func (d digit) rounds() int64 { return ints.CeilDiv(d.places, d.count) }

// inRound is how many positions each round goes on by.
func (d digit) inRound() int64 { return d.count * d.every }

// bundling is how a Weaving's work-items fetch a source.
type bundling struct {
	source side
	// digits are in the source's order, so that a warp's rows share what cache lines they can.
	digits []digit
	// deep is the one digit that may take several rounds.
	deep digit
	// A bundle has rows that lie stride apart, start on multiples of alignment, and touch at most words words.
	rows, stride, alignment, words int64
	// warpWords is how many of the rows' words a warp takes in a turn.
	warpWords int64
}

// movedAlong leaves out the positions of an axis that are only padding.
func (b Box) movedAlong(axis op.Axis) int64 {
	return min(b.along(axis), ints.CeilDiv(b.moved(axis.Dim), axis.Step))
}

func (b Box) bundling(source side, groupSize int64) bundling {
	word, inner := source.word(), source.axes[0]
	n := bundling{source: source, deep: digit{places: 1, count: 1}, rows: 1, alignment: b.rowAlignment(source)}
	for _, axis := range source.axes[1:] {
		every := int64(1)
		if axis.Dim == b.dst.axes[0].Dim && axis.Step == 1 {
			n.rows, n.stride, every = word, axis.Stride, word
		}
		if places := ints.CeilDiv(b.movedAlong(axis), every); places > 1 {
			n.digits = append(n.digits, digit{axis, places, every, places})
		}
	}
	n.words = ints.CeilDiv(b.movedAlong(inner)+word-n.alignment, word)
	n.warpWords = min(groupSize, warpSize)
	if n.alignment < word && groupSize >= warpSize {
		// Whole rows need no work-item to fetch the rest of the last.
		n.warpWords = warpSize - 1
		if idle := warpSize % n.words; idle <= warpSize/8 {
			n.warpWords = warpSize - idle
		}
	}
	return b.deepened(n, groupSize)
}

// deepened shares the work of finding a bundle among several rounds.
func (b Box) deepened(flat bundling, groupSize int64) bundling {
	best, least := flat, flat.cycles(groupSize)
	deeper := flat
	for i, d := range flat.digits {
		deeper.digits = slices.Clone(flat.digits)
		for rounds := int64(2); rounds <= min(d.places, mostWordsInTurn/flat.rows); rounds++ {
			d.count = ints.CeilDiv(d.places, rounds)
			deeper.deep, deeper.digits[i] = d, d
			if cycles := deeper.cycles(groupSize); cycles < least && b.hasEvenRounds(d) {
				best, least = deeper, cycles
				best.digits = slices.Clone(deeper.digits)
			}
		}
	}
	return best
}

// hasEvenRounds reports whether rounds keep their place in a word, and lie equally far apart in the image.
func (b Box) hasEvenRounds(d digit) bool {
	step, span := d.inRound()*d.Step, d.places*d.every*d.Step
	cutsRounds := func(axis op.Axis) bool { return axis.Dim == d.Dim && axis.Step < span && step%axis.Step != 0 }
	return d.inRound()*d.Stride%b.dst.word() == 0 && !slices.ContainsFunc(b.dst.axes, cutsRounds)
}

func (n bundling) bundles() int64 {
	bundles := int64(1)
	for _, d := range n.digits {
		bundles *= d.count
	}
	return bundles
}

func (n bundling) turns() int64 { return ints.CeilDiv(n.bundles()*n.words, n.warpWords) }

// loads counts those of all the warps.
func (n bundling) loads() int64 { return n.turns() * n.deep.rounds() * n.rows }

// reach is how far past the box's start its loads may go.
func (n bundling) reach() int64 {
	reach := n.words*n.source.word() + (n.rows-1)*n.stride
	for _, d := range n.digits {
		reach += (d.rounds()*d.count - 1) * d.every * d.Stride
	}
	return reach
}
