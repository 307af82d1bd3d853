package gen

import (
	"slices"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// SectorBytes is the unit in which a GPU reads and writes its memory.
const SectorBytes = 32

// Box is the part of a tensor that one work-group carries from a source's layout into the
// destination's. It spans a range of each dimension, and so lies in each tensor as equal runs.
type Box struct {
	// source and dst hold the axes that vary, innermost first.
	source, dst []op.Axis
	extent      op.Point
	parts       [op.MaxRank]part
	// Boxes lie size apart. Each also spans the first halo coordinates of the next.
	size, halo op.Point
	// A fringe cuts a halo of one row short, to that many positions of the axis that the row runs along.
	fringe int64
	// order lists the dimensions that have several boxes, from the one that changes with every box.
	order []int
	// sector counts elements of the destination, and is whole vectors.
	lanes, sector                   int64
	sourceImageBytes, dstImageBytes int64
	// Moves may compute the result, from operands that vary in the dimensions that readsAlong marks.
	movesCompute bool
	readsAlong   [op.MaxRank]bool
}

// NewBox returns a box of one element. The tensors need one shape of several elements, and
// blocks that are powers of two.
func NewBox(source, dst op.Tensor, lanes int64) Box {
	b := Box{
		source: varying(source), dst: varying(dst), extent: dst.Shape.Extent(),
		lanes: lanes, sector: max(lanes, SectorBytes/dst.Type.Size()),
		sourceImageBytes: source.Type.Size(), dstImageBytes: source.Type.Size(),
	}
	for dim := range b.size {
		b.size[dim], b.parts[dim] = 1, part{dim, 1}
	}
	for i := len(b.dst) - 2; i >= 0; i-- {
		b.join(i)
	}
	return b
}

func varying(t op.Tensor) []op.Axis {
	axes := slices.DeleteFunc(slices.Clone(t.Axes), func(axis op.Axis) bool { return axis.Size == 1 })
	slices.Reverse(axes)
	return axes
}

// join makes one dimension of dst[i] and the next, if they are whole dimensions that follow
// each other in the source too. A box can then end in the middle of a picture's row.
func (b *Box) join(i int) {
	inner, outer := b.dst[i], b.dst[i+1]
	at := slices.IndexFunc(b.source, func(axis op.Axis) bool { return axis.Dim == inner.Dim })
	if at < 0 || at+1 == len(b.source) || b.source[at+1].Dim != outer.Dim {
		return
	}
	for _, axis := range []op.Axis{inner, outer, b.source[at], b.source[at+1]} {
		if axis.Size != b.extent[axis.Dim] || b.block(axis.Dim) > 1 {
			return
		}
	}
	for dim, p := range b.parts {
		if p.dim == outer.Dim {
			b.parts[dim] = part{inner.Dim, p.step * inner.Size}
		}
	}
	size := inner.Size * outer.Size
	b.dst[i].Size, b.source[at].Size, b.extent[inner.Dim], b.extent[outer.Dim] = size, size, size, 1
	b.dst, b.source = slices.Delete(b.dst, i+1, i+2), slices.Delete(b.source, at+1, at+2)
}

// block is the dimension's largest block in either tensor.
func (b Box) block(dim int) int64 {
	block := int64(1)
	for _, axes := range [][]op.Axis{b.source, b.dst} {
		for _, axis := range axes {
			if axis.Dim == dim {
				block = max(block, axis.Step)
			}
		}
	}
	return block
}

// covered is how much of a dimension the boxes must cover: the destination's padding too.
func (b Box) covered(dim int) int64 {
	covered := int64(1)
	for _, axis := range b.dst {
		if axis.Dim == dim {
			covered *= axis.Size
		}
	}
	return covered
}

// own is how many of an axis's positions are the box's own.
func (b Box) own(axis op.Axis) int64 {
	return min(axis.Size, ints.CeilDiv(b.size[axis.Dim], axis.Step))
}

// along also counts the halo.
func (b Box) along(axis op.Axis) int64 {
	return min(axis.Size, ints.CeilDiv(b.size[axis.Dim]+b.halo[axis.Dim], axis.Step))
}

// cut finds the axis in which a tensor's runs end: the first that the box does not hold whole.
func (b Box) cut(axes []op.Axis) int {
	for i, axis := range axes {
		if b.own(axis) < axis.Size {
			return i
		}
	}
	return len(axes) - 1
}

// alignment divides the start and the end of every run, and is at most a sector.
func (b Box) alignment(axes []op.Axis) int64 {
	cut := axes[b.cut(axes)]
	return ints.Alignment(b.sector, b.own(cut)*cut.Stride, b.along(cut)*cut.Stride, cut.Size*cut.Stride)
}

func (b Box) countAlong(dim int) int64 { return ints.CeilDiv(b.covered(dim), b.size[dim]) }

// Count is the number of boxes.
func (b Box) Count() int64 {
	count := int64(1)
	for dim := range b.size {
		count *= b.countAlong(dim)
	}
	return count
}

// grown lengthens the box's runs in one tensor to about run elements.
func (b Box) grown(axes []op.Axis, run int64) Box {
	for _, axis := range axes {
		if wanted := min(run/axis.Stride, axis.Size); wanted > b.own(axis) {
			b.size[axis.Dim] = max(b.size[axis.Dim], b.sizeNear(axis.Dim, wanted*axis.Step))
		}
		if b.own(axis) < axis.Size {
			break
		}
	}
	return b
}

// sizeNear keeps boxes within blocks or on their edges, and shares a dimension out evenly.
func (b Box) sizeNear(dim int, wanted int64) int64 {
	block, covered := b.block(dim), b.covered(dim)
	if wanted < block {
		return ints.CeilPowerOfTwo(wanted)
	}
	share := max(wanted, covered)
	if pieces := (covered + wanted/2) / wanted; pieces > 1 {
		share = ints.CeilDiv(covered, pieces)
		// A round size keeps runs on sectors, and is taken where it wastes little.
		for unit := int64(SectorBytes); unit > block; unit /= 2 {
			if size := ints.RoundUp(share, unit); size <= share+share/8 && ints.RoundUp(covered, size) <= covered+covered/32 {
				return size
			}
		}
	}
	return ints.RoundUp(share, block)
}

// withHalo lets a box with short runs write each to the end of a sector. A sector that two
// boxes share can halve the bandwidth.
func (b Box) withHalo() Box {
	const longRunSectors = 64
	cut := b.dst[b.cut(b.dst)]
	size, block, covered := b.size[cut.Dim], b.block(cut.Dim), b.covered(cut.Dim)
	needed := b.sector - b.alignment(b.dst)
	halo := ints.RoundUp(ints.CeilDiv(needed, cut.Stride)*cut.Step, block)
	if size >= block && size+halo < covered && b.own(cut)*cut.Stride < longRunSectors*b.sector {
		b.halo[cut.Dim] = halo
		b.fringe = b.fringeFor(needed)
	}
	return b
}

// fringeFor is 0 where a halo is not mostly waste, or cannot be cut short by leaving out whole runs of the source.
func (b Box) fringeFor(elements int64) int64 {
	line, sourceLine := b.dst[:b.cut(b.dst)+1], b.source[:b.cut(b.source)+1]
	if len(line) == 1 || slices.ContainsFunc(line, func(axis op.Axis) bool { return b.block(axis.Dim) > 1 || hasDim(sourceLine, axis.Dim) }) {
		return 0
	}
	row := line[len(line)-2]
	if fringe := ints.CeilDiv(elements, row.Stride); fringe <= row.Size*2/3 {
		return fringe
	}
	return 0
}

func hasDim(axes []op.Axis, dim int) bool {
	return slices.ContainsFunc(axes, func(axis op.Axis) bool { return axis.Dim == dim })
}
