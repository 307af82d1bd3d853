package gen

import (
	"fmt"
	"slices"

	"gputop/kernels/internal/ints"
)

// namedSchedule has the prefix of its source's macros.
type namedSchedule struct {
	schedule
	name string
}

func (k *Kernel) defineMoves(name string, b Box, source, dst image, groupSize int64) {
	s := namedSchedule{name: name}
	s.schedule, _ = b.shareMoves(source, dst, groupSize)
	items, moves := totals(s.edges)
	from, inner := []string{s.ofItem(inSource)}, dst.axes[0].Dim
	for _, seam := range b.shifting(source.side, inner) {
		from = append(from, seam.shifts(b.seamsBefore(seam, s.placeInBox(inner))))
	}
	k.Define(FromLayout, name+"_READS_QUADS", b.readsQuads(source.side))
	k.Define(FromLayout, name+"_MOVING_ITEMS", items)
	k.Define(FromLayout, name+"_MOVES", moves)
	k.Define(FromLayout, name+"_ITEM_FROM(box, item, move)", sum(from))
	k.Define(FromLayout, name+"_ITEM_TO(item)", s.ofItem(inDst))
	k.Define(FromLayout, name+"_MOVE_FROM(move)", s.ofMove(inSource))
	k.Define(FromLayout, name+"_MOVE_TO(move)", s.ofMove(inDst))
	k.Define(FromLayout, name+"_HAS_MOVE(box, item, move)", b.hasMove(s))
	if b.computing == Meeting {
		k.defineRow(s)
	} else {
		k.Define(FromLayout, name+"_HOLDS_MOVE(item, move)", b.holdsMove(s, source))
	}
	for dim := range b.size {
		if b.operandsVaryIn(dim) {
			k.Define(FromLayout, fmt.Sprintf("%s_MOVE_PLACE%d(box, item, move)", name, dim), b.placeInTensor(s, dim))
		}
	}
}

// overshoots reports whether the last box's moves reach past the end of a dimension.
func (b Box) overshoots(dim int) bool {
	return (b.countAlong(dim)-1)*b.size[dim]+b.moved(dim) > b.extent[dim]
}

// passes reports whether a dimension's edges span more than its first places.
func (s schedule) passes(dim int, places int64) bool {
	return slices.ContainsFunc(s.edges, func(e edge) bool { return e.dim == dim && e.step*e.size > places })
}

func (b Box) endsInsideBlock(s namedSchedule, dim int) bool { return s.passes(dim, b.moved(dim)) }

// holdsMove keeps reads inside a source's image. It lets all others through, since a condition holds the next read up.
func (b Box) holdsMove(s namedSchedule, source image) string {
	var inside []string
	for dim := range b.extent {
		if held := ints.RoundUp(b.moved(dim), source.block(dim)); s.passes(dim, held) {
			inside = append(inside, fmt.Sprintf("%s < %d", s.placeInBox(dim), held))
		}
	}
	return allOf(inside)
}

// hasMove leaves out the destination's padding, where nothing clears it later.
func (b Box) hasMove(s namedSchedule) string {
	var inside []string
	if b.computing == Meeting {
		inside = append(s.inRow(), s.notRepeated()...)
	}
	for dim, extent := range b.extent {
		if b.endsInsideBlock(s, dim) {
			inside = append(inside, fmt.Sprintf("%s < %d", s.placeInBox(dim), b.moved(dim)))
		}
		if !b.computing.OnVectors() && b.isPadded(dim) && b.overshoots(dim) {
			inside = append(inside, fmt.Sprintf("%s + %s < %d", b.corner(dim), s.placeInBox(dim), extent))
		}
	}
	return allOf(inside)
}

// placeInTensor stays on the tensor's edge where a move is past it. What is computed there is never stored.
func (b Box) placeInTensor(s namedSchedule, dim int) string {
	place := fmt.Sprintf("(INDEX_T)(%s + %s)", b.corner(dim), s.placeInBox(dim))
	if b.overshoots(dim) || b.endsInsideBlock(s, dim) || s.row.isRow && s.row.dim == dim {
		return fmt.Sprintf("min(%s, (INDEX_T)%d)", place, b.extent[dim]-1)
	}
	return place
}

func (s namedSchedule) placeInBox(dim int) string {
	return s.place(func(e edge) bool { return e.dim == dim })
}

// place is how far a move lies along some edges of one dimension. Before a row's start, it wraps.
func (s namedSchedule) place(along func(edge) bool) string {
	step := func(e edge) int64 { return map[bool]int64{true: e.step}[along(e)] }
	place := s.ofItem(step) + " + " + s.ofMove(step)
	if s.row.isRow && along(s.row.edge) {
		place += " - " + s.name + "_EARLY(box, item, move)"
	}
	return place
}

// ofItem is a work-item's share of a move's place.
func (s schedule) ofItem(stride func(edge) int64) string {
	var parts []string
	items, _ := totals(s.edges)
	divisor := int64(1)
	for _, e := range s.edges {
		parts = appendPlace(parts, term{"item", divisor, e.items, e.grain}, items, e.size-e.grain, stride(e))
		divisor *= e.items
	}
	return sum(parts)
}

// turn says how early an edge counts among the moves. A word's follow each other, and then those that
// share a lookup, so that few are held at a time.
func (e edge) turn() int {
	switch {
	case e.isInWord:
		return 0
	case !e.isLookedUp:
		return 1
	}
	return 2
}

// movesBefore is how many moves pass for each that the edge at an index makes.
func (s schedule) movesBefore(index int) int64 {
	moves, turn := int64(1), s.edges[index].turn()
	for i, e := range s.edges {
		if e.turn() < turn || e.turn() == turn && i < index {
			moves *= e.moves()
		}
	}
	return moves
}

// ofMove is the rest, which unrolling makes constant.
func (s schedule) ofMove(stride func(edge) int64) string {
	var parts []string
	_, moves := totals(s.edges)
	for i, e := range s.edges {
		divisor := s.movesBefore(i)
		parts = appendPlace(parts, term{"move", divisor, e.grain, 1}, moves, e.grain, stride(e))
		parts = appendPlace(parts, term{"move", divisor * e.grain, e.rounds(), e.items * e.grain}, moves, e.size-e.items*e.grain, stride(e))
	}
	return sum(parts)
}

// appendPlace steps back from past most, and so repeats a move, which needs no branch.
func appendPlace(parts []string, t term, limit, most, stride int64) []string {
	if t.size == 1 || stride == 0 {
		return parts
	}
	if (t.size-1)*t.stride > most {
		return append(parts, fmt.Sprintf("min(%s, %du) * %d", t.text(limit), most, stride))
	}
	t.stride *= stride
	return append(parts, t.text(limit))
}
