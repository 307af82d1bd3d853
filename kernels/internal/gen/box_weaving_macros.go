package gen

import (
	"fmt"

	"gputop/kernels/op"
)

// defineGaps tells box_weaving.cl where the destination's image has gaps.
func (k *Kernel) defineGaps(b Box, dst image) {
	k.Define(FromLayout, "DST_IMAGE_WORDS", dst.elements/dst.word())
	k.Define(FromLayout, "DST_ROW", b.wovenRow(dst))
	k.Define(FromLayout, "DST_GAP", b.wovenGap(dst))
	k.Define(FromLayout, "DST_IS_SKEWED", b.wovenAlignment(dst) < dst.word())
	k.Define(FromLayout, "DST_SPANS_GAPS", b.spansGaps(dst))
}

// defineBundles tells it where a source's words lie, and where they go.
func (k *Kernel) defineBundles(name string, b Box, n bundling, dst image) {
	var nextLane, nextRound op.Point
	nextLane[n.source.axes[0].Dim], nextRound[n.deep.Dim] = 1, n.deep.inRound()*n.deep.Step
	k.Define(FromLayout, name+"_BUNDLES", n.bundles())
	k.Define(FromLayout, name+"_BUNDLE_ROWS", n.rows)
	k.Define(FromLayout, name+"_BUNDLE_AT(bundle)", sum(n.ofBundle(func(d digit) int64 { return d.Stride })))
	k.Define(FromLayout, name+"_REACH", n.reach())
	k.Define(FromLayout, name+"_ROW_STRIDE", n.stride)
	k.Define(FromLayout, name+"_ROW_ALIGNMENT", n.alignment)
	k.Define(FromLayout, name+"_ROW_WORDS", n.words)
	k.Define(FromLayout, name+"_WARP_WORDS", n.warpWords)
	k.Define(FromLayout, name+"_TURNS", n.turns())
	k.Define(FromLayout, name+"_ROUNDS", n.deep.rounds())
	k.Define(FromLayout, name+"_ROUND_STRIDE", n.deep.inRound()*n.deep.Stride)
	k.Define(FromLayout, name+"_ROUND_PITCH", dst.slotOf(nextRound)/dst.word())
	k.Define(FromLayout, name+"_LANE_PITCH", dst.slotOf(nextLane)/dst.word())
	k.Define(FromLayout, name+"_WORD_TO(bundle, word)", b.wordTo(n, dst))
	k.Define(FromLayout, name+"_HAS_ROUND(bundle, round)", n.hasRound())
	k.Define(FromLayout, name+"_HAS_WORD(bundle, word, row, round)", b.hasWord(n))
}

// ofBundle multiplies a bundle's position on each digit's axis by a stride.
func (n bundling) ofBundle(stride func(digit) int64) (parts []string) {
	divisor := int64(1)
	for _, d := range n.digits {
		if d.count > 1 && stride(d) != 0 {
			parts = append(parts, term{"bundle", divisor, d.count, d.every * stride(d)}.text(n.bundles()))
		}
		divisor *= d.count
	}
	return parts
}

// place is where a word starts in one of the box's dimensions, in the first round.
func (n bundling) place(dim int) string {
	parts := n.ofBundle(func(d digit) int64 { return map[bool]int64{true: d.Step}[d.Dim == dim] })
	if dim == n.source.axes[0].Dim {
		parts = append(parts, fmt.Sprintf("(word) * %d", n.source.word()))
	}
	return sum(parts)
}

func (b Box) wordTo(n bundling, dst image) string {
	var parts []string
	for i, axis := range dst.axes {
		if place := n.place(axis.Dim); b.movedAlong(axis) > 1 && place != "0" {
			parts = append(parts, term{place, axis.Step, b.along(axis), dst.pitches[i]}.text(b.moved(axis.Dim)))
		}
	}
	return "(" + sum(parts) + " / LANES)"
}

// hasRound leaves out the bundles that a last round has no places for.
func (n bundling) hasRound() string {
	deep := n.deep
	if deep.places%deep.count == 0 {
		return allOf(nil)
	}
	position := sum(n.ofBundle(func(d digit) int64 { return map[bool]int64{true: 1}[d == deep] }))
	return fmt.Sprintf("((round) < %d || %s < %d)", deep.places/deep.count, position, deep.places%deep.count*deep.every)
}

// hasWord leaves out the transposed words that lie past the box's end. What unrolling makes constant stands
// on the right: PoCL miscompiles some comparisons of the whole sum.
func (b Box) hasWord(n bundling) string {
	var inside []string
	for dim := range b.size {
		last, limit := int64(0), fmt.Sprint(b.moved(dim))
		if dim == n.source.axes[0].Dim {
			last = (n.words-1)*n.source.word() + n.rows - 1
			limit += " - (int)(row)"
		}
		for _, d := range n.digits {
			if d.Dim == dim {
				last += (d.places - 1) * d.every * d.Step
			}
		}
		if n.deep.rounds() > 1 && dim == n.deep.Dim {
			limit += fmt.Sprintf(" - (int)(round) * %d", n.deep.inRound()*n.deep.Step)
		}
		if last >= b.moved(dim) {
			inside = append(inside, fmt.Sprintf("(int)%s < %s", n.place(dim), limit))
		}
	}
	return allOf(inside)
}
