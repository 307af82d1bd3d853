package gen

import (
	"slices"

	"gputop/kernels/op"
)

// Transposition describes a source whose memory runs across the destination's. It cuts the
// destination into sheets of Depth by Cols: along a row the destination is contiguous, and
// down a column the source is.
type Transposition struct {
	Space
	Depth int64

	down, sheets []term
}

// FindTransposition reports false if the source runs along the destination, or if
// broadcasting, padding or odd blocks leave no clean sheets.
func FindTransposition(source, dst op.Tensor) (Transposition, bool) {
	found := Flat(dst).indexOf(source)
	first := slices.IndexFunc(found.terms, func(t term) bool { return t.stride == 1 })
	covered := int64(1)
	for _, t := range found.terms {
		covered *= t.size
	}
	if covered != dst.Stored() || first <= 0 {
		return Transposition{}, false
	}
	cols := found.terms[first].divisor
	if !slices.ContainsFunc(dst.Axes, func(axis op.Axis) bool { return axis.Stride == cols }) {
		return Transposition{}, false
	}
	t := Transposition{Space: Space{dst, cols}, Depth: 1}
	rest := found.terms[first:]
	for {
		next := slices.IndexFunc(rest, func(candidate term) bool { return candidate.stride == t.Depth })
		if next < 0 {
			break
		}
		t.down = append(t.down, term{"y", t.Depth, rest[next].size, rest[next].divisor / cols})
		t.Depth *= rest[next].size
		rest = slices.Delete(rest, next, next+1)
	}
	count := int64(1)
	for _, outer := range rest {
		t.sheets = append(t.sheets, term{"sheet", count, outer.size, outer.divisor / cols})
		count *= outer.size
	}
	return t, true
}

// Sheets counts the sheets.
func (t Transposition) Sheets() int64 { return t.Tensor.Stored() / t.Cols / t.Depth }

// Row is the expression, in sheet and y, for the destination's row.
func (t Transposition) Row() string {
	var parts []string
	for _, outer := range t.sheets {
		parts = append(parts, outer.text(t.Sheets()))
	}
	for _, inner := range t.down {
		parts = append(parts, inner.text(t.Depth))
	}
	return sum(parts)
}

// ColumnLoader generates load_NAME_down, which reads down a column of an input's sheet.
func (k *Kernel) ColumnLoader(name string, source op.Tensor, t Transposition) {
	mode := contiguous
	if t.Depth%k.lanes == 0 {
		mode = aligned
	}
	k.loader("load_"+name+"_down", name, source, mode, "_OFFSET_AT(row, col) + i")
}
