package gen

import (
	"slices"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// SectorBytes is the unit in which a GPU reads and writes its memory.
const SectorBytes = 32

// CacheLineBytes is the unit in which its caches make room.
const CacheLineBytes = 128

// Computing says when a box's result is computed.
type Computing int

const (
	// Copying computes nothing.
	Copying Computing = iota
	// OnTheMove computes on single elements, between the source's image and the destination's.
	OnTheMove
	// First computes on two sources that are laid out alike, and carries only their result.
	First
	// Last carries each source to the destination's layout, and computes on vectors there.
	Last
	// Meeting fetches two sources word by word, and computes where they meet in the destination's image. They have none of their own.
	Meeting
	// Weaving is a Meeting of tensors whose elements have one size, and which are moved as whole words.
	Weaving
)

// Meets reports whether the sources share the destination's image.
func (c Computing) Meets() bool { return c == Meeting || c == Weaving }

// OnVectors reports whether the moves only carry elements to or from a computation on vectors.
func (c Computing) OnVectors() bool { return c == First || c == Last }

// Computing is what the box was made with.
func (b Box) Computing() Computing { return b.computing }

// InPlace reports whether an image is turned where it lies, through registers. That doubles the box,
// but costs more than it gains if single elements are moved, and that is most of the work.
func (b Box) InPlace() bool { return b.computing.OnVectors() || b.MovesQuads() }

// side is a tensor as a box sees it.
type side struct {
	// axes has those that vary, innermost first.
	axes []op.Axis
	// An element takes bytes in the tensors that the side stands for, and imageBytes in its image.
	tensors, bytes, imageBytes int64
	// seams are the breaks in the stride of a spliced axis.
	seams    []seam
	isSecond bool
}

// Box is the part of a tensor that one work-group carries from its sources' layouts into the
// destination's. It spans a range of each dimension, and so lies in each tensor as equal runs.
type Box struct {
	sources []side
	dst     side
	extent  op.Point
	parts   [op.MaxRank]part
	// isSpliced says that the destination's innermost axis is made of rows that lie apart in a source.
	isSpliced bool
	// Boxes lie size apart. Each also spans the first halo coordinates of the next.
	size, halo op.Point
	// order lists the dimensions that have several boxes, from the one that changes with every box.
	order []int
	slab  slab
	// sector counts elements of the destination, and is whole vectors of its dstLanes.
	lanes, dstLanes, sector int64
	computing               Computing
	// operands are read by moves that compute.
	operands []op.Tensor
	reuse    reuse
	// share is its Room's.
	share float64
}

// Widths are the elements in a vector of each side. Dst divides Source, and is less only if the result is computed Last.
type Widths struct{ Source, Dst int64 }

// NewBox returns a box of one element for one or two sources. The tensors need one shape of several
// elements, and blocks that are powers of two.
func NewBox(sources []op.Tensor, dst op.Tensor, widths Widths, computing Computing, operands []op.Tensor) Box {
	b := Box{
		dst: sideOf(dst), extent: dst.Shape.Extent(), computing: computing,
		lanes: widths.Source, dstLanes: widths.Dst, sector: max(widths.Dst, SectorBytes/dst.Type.Size()),
	}
	for i, source := range sources {
		b.sources = append(b.sources, sideOf(source))
		b.sources[i].isSecond = i > 0
	}
	switch computing {
	case First:
		b.sources = []side{{axes: b.sources[0].axes, tensors: 2, bytes: b.sourceBytes(), imageBytes: b.dst.bytes}}
	case OnTheMove, Meeting:
		b.operands = operands
	}
	for dim := range b.size {
		b.size[dim], b.parts[dim] = 1, part{dim, 1}
	}
	for i := len(b.dst.axes) - 2; i >= 0; i-- {
		if b.followsInSources(i) {
			b = b.joined(i)
		}
	}
	b.reuse = b.findReuse(dst, operands)
	return b
}

func sideOf(t op.Tensor) side {
	axes := slices.DeleteFunc(slices.Clone(t.Axes), func(axis op.Axis) bool { return axis.Size == 1 })
	slices.Reverse(axes)
	return side{axes: axes, tensors: 1, bytes: t.Type.Size(), imageBytes: t.Type.Size()}
}

func (b Box) sourceBytes() (bytes int64) {
	for _, source := range b.sources {
		bytes += source.bytes
	}
	return bytes
}

// block is the dimension's largest block in any tensor.
func (b Box) block(dim int) int64 {
	block := b.dst.block(dim)
	for _, source := range b.sources {
		block = max(block, source.block(dim))
	}
	return block
}

func (s side) block(dim int) int64 {
	block := int64(1)
	for _, axis := range s.axes {
		if axis.Dim == dim {
			block = max(block, axis.Step)
		}
	}
	return block
}

// covered is how much of a dimension the boxes must cover: the destination's padding too.
func (b Box) covered(dim int) int64 { return b.dst.covered(dim) }

func (b Box) isPadded(dim int) bool { return b.covered(dim) > b.extent[dim] }

func (b Box) hasPadding() bool {
	for dim := range b.extent {
		if b.isPadded(dim) {
			return true
		}
	}
	return false
}

func (s side) covered(dim int) int64 {
	covered := int64(1)
	for _, axis := range s.axes {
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

// cut finds the axis in which a tensor's runs end: the first that the box does not hold whole,
// or the last before one with seams.
func (b Box) cut(axes []op.Axis) int {
	for i, axis := range axes {
		if b.own(axis) < axis.Size || i+1 < len(axes) && b.hasSeams(axes[i+1].Dim) {
			return i
		}
	}
	return len(axes) - 1
}

// alignment divides the start and the end of every run, and is at most a sector or a vector.
func (b Box) alignment(axes []op.Axis) int64 {
	cut := axes[b.cut(axes)]
	return ints.Alignment(max(b.sector, b.lanes), b.own(cut)*cut.Stride, b.along(cut)*cut.Stride, cut.Size*cut.Stride)
}

// InSectors reports whether every run starts and ends on a sector's edge.
func (b Box) InSectors() bool {
	isRagged := func(s side) bool { return b.alignment(s.axes)*s.bytes/s.tensors < SectorBytes }
	return !isRagged(b.dst) && !slices.ContainsFunc(b.sources, isRagged)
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
