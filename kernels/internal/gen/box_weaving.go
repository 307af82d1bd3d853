package gen

import (
	"slices"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// shortestSpreadBytes keeps gaps a small part of a Weaving's image.
const shortestSpreadBytes = 16

// CouldWeave reports whether each tensor's words hold as many neighbours, which have one stride in the others.
func (b Box) CouldWeave() bool {
	word, inner := b.dst.word(), b.dst.axes[0]
	splitsWords := func(axis op.Axis) bool { return axis.Step > 1 && axis.Step < word }
	differs := func(s side) bool {
		return s.bytes != b.dst.bytes || s.find(inner.Dim) < 0 || slices.ContainsFunc(s.axes, splitsWords)
	}
	// A vector is whole words, and spans at most one gap.
	hasVectors := b.dst.bytes <= wordBytes && b.dstLanes >= word && (inner.Size%word == 0 || inner.Size >= b.dstLanes)
	return hasVectors && !differs(b.dst) && !slices.ContainsFunc(b.sources, differs)
}

// spread rounds elements up to whole words. An odd number of those spreads a warp over the banks.
func (b Box) spread(elements int64) int64 {
	word := b.dst.word()
	if elements*b.dst.bytes < shortestSpreadBytes {
		return ints.RoundUp(elements, word)
	}
	return (ints.CeilDiv(elements, word) | 1) * word
}

// wovenRow is how much of a run lies between two gaps. Gaps go where a source's row crosses the run,
// since that is along a warp's work-items. But each row of the destination must start a word.
func (b Box) wovenRow(dst image) int64 {
	if inner := dst.axes[0]; dst.inRun > 1 && inner.Size%dst.word() != 0 {
		return inner.Size
	}
	for _, axis := range slices.Backward(dst.axes[:dst.inRun]) {
		crosses := func(s side) bool { return s.axes[0].Dim == axis.Dim }
		if axis.Step == 1 && axis.Stride >= max(b.dstLanes, shortestSpreadBytes/dst.bytes) && slices.ContainsFunc(b.sources, crosses) {
			return axis.Stride
		}
	}
	return dst.run
}

// woven lays out the destination's image for a Weaving.
func (b Box) woven(dst image) image {
	row := b.wovenRow(dst)
	gap := b.spread(row) - row
	dst.elements = dst.run / row * (row + gap)
	for i, axis := range dst.axes {
		if i < dst.inRun {
			dst.pitches[i] = axis.Stride + axis.Stride/row*gap
		} else if along := b.along(axis); along > 1 {
			dst.pitches[i] = b.spread(dst.elements)
			dst.elements = dst.pitches[i] * along
		}
	}
	// A vector is cut out of one word more than it holds.
	dst.elements += dst.word()
	return dst
}

// wovenGap is 0 where a run is one row.
func (b Box) wovenGap(dst image) int64 {
	if row := b.wovenRow(dst); row < dst.run {
		return b.spread(row) - row
	}
	return 0
}

// wovenAlignment divides the place in its row of each vector that is written.
func (b Box) wovenAlignment(dst image) int64 { return ints.Alignment(dst.alignment, b.wovenRow(dst)) }

func (b Box) spansGaps(dst image) bool {
	return b.wovenGap(dst) > 0 && b.wovenAlignment(dst) < b.dstLanes
}
