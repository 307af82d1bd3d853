package gen

import (
	"slices"

	"gputop/kernels/op"
)

// Longer rows hide their ragged ends without splicing.
const longestSplicedBytes = 4096

// seam recurs at every so many positions of an axis. There jump is added to an offset in the tensor, and shift to
// a slot in its image, which keeps a run as far into a vector as it is in the tensor.
type seam struct{ every, jump, shift int64 }

// part says where one of a tensor's dimensions lies in a box's, which may have joined several.
type part struct {
	dim  int
	step int64
}

func (s side) find(dim int) int {
	return slices.IndexFunc(s.axes, func(axis op.Axis) bool { return axis.Dim == dim })
}

// areWhole reports whether the destination's axes i and i+1 are whole dimensions in every tensor.
func (b Box) areWhole(i int) bool {
	for _, own := range b.dst.axes[i : i+2] {
		isPart := func(s side) bool { at := s.find(own.Dim); return at < 0 || s.axes[at].Size != b.extent[own.Dim] }
		if b.block(own.Dim) > 1 || isPart(b.dst) || slices.ContainsFunc(b.sources, isPart) {
			return false
		}
	}
	return true
}

func (b Box) followsInSources(i int) bool {
	inner, outer := b.dst.axes[i].Dim, b.dst.axes[i+1].Dim
	return b.areWhole(i) && !slices.ContainsFunc(b.sources, func(s side) bool { return s.find(outer) != s.find(inner)+1 })
}

// joined makes one dimension of the destination's axes i and i+1. A box can then end in the middle of a picture's row.
func (b Box) joined(i int) Box {
	inner, outer := b.dst.axes[i], b.dst.axes[i+1]
	for dim, p := range b.parts {
		if p.dim == outer.Dim {
			b.parts[dim] = part{inner.Dim, p.step * inner.Size}
		}
	}
	b.extent[inner.Dim], b.extent[outer.Dim] = inner.Size*outer.Size, 1
	join := func(s side) side {
		innerAt, outerAt := s.find(inner.Dim), s.find(outer.Dim)
		both := s.axes[innerAt]
		both.Size *= outer.Size
		jump := s.axes[outerAt].Stride - inner.Size*both.Stride
		for _, earlier := range s.seams {
			jump -= inner.Size / earlier.every * earlier.jump
		}
		if jump != 0 {
			s.seams = append(slices.Clip(s.seams), seam{inner.Size, jump, jump & (b.lanes - 1)})
		}
		s.axes = slices.Delete(slices.Clone(s.axes), max(innerAt, outerAt), max(innerAt, outerAt)+1)
		s.axes[min(innerAt, outerAt)] = both
		return s
	}
	b.dst, b.sources = join(b.dst), slices.Clone(b.sources)
	for n, source := range b.sources {
		b.sources[n] = join(source)
	}
	return b
}

// spliced joins the destination's two innermost axes although they lie apart in a source, whose offsets then
// jump at each seam. A halo can reach into the next row, so short rows leave no ragged ends.
func (b Box) spliced() (_ Box, worthwhile bool) {
	if b.computing.Meets() || len(b.dst.axes) < 2 || !b.areWhole(0) {
		return b, false
	}
	row, rows := b.dst.axes[0], b.dst.axes[1]
	startsRuns := func(s side) bool { return s.find(row.Dim) == 0 || s.find(rows.Dim) == 0 }
	if row.Size*b.dst.bytes > longestSplicedBytes || slices.ContainsFunc(b.sources, startsRuns) {
		return b, false
	}
	b = b.joined(0)
	b.isSpliced = true
	return b, true
}

func (b Box) hasSeams(dim int) bool { return b.isSpliced && dim == b.dst.axes[0].Dim }

// shifting lists the seams in a dimension that move a source's slots.
func (b Box) shifting(source side, dim int) []seam {
	if !b.hasSeams(dim) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(source.seams), func(s seam) bool { return s.shift == 0 })
}
