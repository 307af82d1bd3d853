package gen

import (
	"fmt"
	"slices"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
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

// numbers is how many boxes there would be if the last slab were as thick as the others.
func (b Box) numbers() int64 {
	along := b.countAlong(b.slab.dim)
	return b.Count() / along * ints.RoundUp(along, b.countInSlab(b.slab.dim))
}

// apartIn is the difference between the numbers of neighbours, in each dimension of an order.
func (b Box) apartIn(order []int) (apart op.Point) {
	boxes := int64(1)
	for _, dim := range order {
		apart[dim], boxes = boxes, boxes*b.countInSlab(dim)
	}
	return apart
}

// number skips the numbers that a thin last slab has no boxes for. Idle groups could not simply return,
// since PoCL miscompiles a return before a barrier.
func (b Box) number() string {
	const group = "(INDEX_T)get_group_id(0)"
	if b.numbers() == b.Count() {
		return "(" + group + ")"
	}
	along, apart := b.countAlong(b.slab.dim), b.apartIn(b.order)[b.slab.dim]
	thin := along % b.slab.boxes
	first := b.Count() / along * (along - thin)
	return fmt.Sprintf("(%[1]s + (max(%[1]s, (INDEX_T)%[2]d) - %[2]d) / %d * %d)", group, first, apart*thin, apart*(b.slab.boxes-thin))
}

// corner is where the box starts in a dimension.
func (b Box) corner(dim int) string {
	if b.countAlong(dim) == 1 {
		return "0"
	}
	inSlab := term{"box", b.apartIn(b.order)[dim], b.countInSlab(dim), b.size[dim]}.text(b.numbers())
	if !b.hasSlabsIn(dim) {
		return inSlab
	}
	each := b.Count() / b.countAlong(dim) * b.slab.boxes
	return sum([]string{term{"box", each, b.numbers() / each, b.block(dim)}.text(b.numbers()), inSlab})
}
