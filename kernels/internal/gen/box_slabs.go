package gen

import (
	"fmt"
	"slices"
)

// slab is one block of a dimension in which runs end only inside blocks. Boxes share nothing with those of
// another slab, so each is finished before the next. It has no boxes where the tensor is not taken in slabs.
type slab struct {
	dim   int
	boxes int64
}

func (b Box) findSlab(all []image) slab {
	for _, outer := range slices.Backward(b.dst.axes) {
		dim, block := outer.Dim, b.block(outer.Dim)
		cutsAcrossBlocks := func(m image) bool {
			cut := m.axes[m.inRun-1]
			return cut.Dim == dim && cut.Step*cut.Size > block
		}
		sharesOperand := b.reuse.bytes > 0 && b.reuse.dim == dim
		if b.size[dim] < block && block < b.covered(dim) && !sharesOperand && !slices.ContainsFunc(all, cutsAcrossBlocks) {
			return slab{dim, block / b.size[dim]}
		}
	}
	return slab{}
}

func (b Box) hasSlabsIn(dim int) bool { return b.slab.boxes > 0 && b.slab.dim == dim }

// countInSlab is the number of boxes along a dimension in one slab.
func (b Box) countInSlab(dim int) int64 {
	if b.hasSlabsIn(dim) {
		return b.slab.boxes
	}
	return b.countAlong(dim)
}

// corner is where the box starts in a dimension.
func (b Box) corner(dim int) string {
	if b.countAlong(dim) == 1 {
		return "0"
	}
	if b.slab.boxes == 0 {
		return b.cornerInSlab(dim, "box", b.Count())
	}
	along := b.countAlong(b.slab.dim)
	each, last := b.Count()/along*b.slab.boxes, b
	corner := b.cornerInSlab(dim, "box", b.Count())
	// The last slab may be thinner, which changes the count through its own dimension and all slower ones.
	if last.slab.boxes = along % b.slab.boxes; last.slab.boxes > 0 && slices.Index(b.order, dim) >= slices.Index(b.order, b.slab.dim) {
		first := along / b.slab.boxes * each
		corner = fmt.Sprintf("((box) < %d ? %s : %s)", first, corner, last.cornerInSlab(dim, fmt.Sprintf("(box) - %d", first), b.Count()-first))
	}
	if dim != b.slab.dim {
		return corner
	}
	return sum([]string{term{"box", each, along, b.block(dim)}.text(b.Count()), corner})
}

// cornerInSlab takes the number of one of count boxes, which start with a slab.
func (b Box) cornerInSlab(dim int, box string, count int64) string {
	divisor := int64(1)
	for _, earlier := range b.order[:slices.Index(b.order, dim)] {
		divisor *= b.countInSlab(earlier)
	}
	return term{box, divisor, b.countInSlab(dim), b.size[dim]}.text(count)
}
