package gen

import (
	"fmt"
	"slices"
)

// schedule is the moves that each of some work-items makes in a region.
type schedule struct {
	region
	items int64
	// move counts from the region's first.
	move string
}

func (k *Kernel) defineMoves(b Box, groupSize int64) {
	source, dst := b.images()
	regions, _ := b.shareMoves(groupSize)
	items, firstMoves := totals(regions[0].edges)
	define := func(name string, text func(schedule) string) {
		value := text(schedule{regions[0], items, "move"})
		if len(regions) > 1 {
			if inFringe := text(schedule{regions[1], items, fmt.Sprintf("(move) - %d", firstMoves)}); inFringe != value {
				value = fmt.Sprintf("((move) < %d ? %s : %s)", firstMoves, value, inFringe)
			}
		}
		k.Define(FromLayout, name, value)
	}
	var moves int64
	for _, r := range regions {
		_, more := totals(r.edges)
		moves += more
	}
	k.Define(FromVariant, "THIS_ITEM", "((uint)get_local_id(0) % BOX_GROUP_SIZE)")
	k.Define(FromLayout, "MOVING_ITEMS", items)
	k.Define(FromLayout, "MOVES", moves)
	define("ITEM_FROM(item, move)", func(s schedule) string { return s.ofItem(inSource) })
	define("ITEM_TO(item, move)", func(s schedule) string { return s.ofItem(inDst) })
	define("MOVE_FROM(move)", func(s schedule) string { return s.ofMove(inSource, source.slotOf(s.start)) })
	define("MOVE_TO(move)", func(s schedule) string { return s.ofMove(inDst, dst.slotOf(s.start)) })
	define("HAS_MOVE(box, item, move)", b.hasMove)
	for dim, isRead := range b.readsAlong {
		if isRead {
			define(fmt.Sprintf("MOVE_PLACE%d(box, item, move)", dim), func(s schedule) string { return b.placeInTensor(s, dim) })
		}
	}
}

// hasMove leaves out the destination's padding.
func (b Box) hasMove(s schedule) string {
	var inside []string
	for dim, extent := range b.extent {
		if s.endsInsideBlock(dim) {
			inside = append(inside, fmt.Sprintf("%s < %d", s.placeInBox(dim), s.size[dim]))
		}
		if b.covered(dim) > extent && b.overshoots(s.region, dim) {
			inside = append(inside, fmt.Sprintf("%s + %s < %d", b.corner(dim), s.placeInBox(dim), extent))
		}
	}
	return allOf(inside)
}

// placeInTensor stays on the tensor's edge where a move is past it. What is computed there is never stored.
func (b Box) placeInTensor(s schedule, dim int) string {
	place := fmt.Sprintf("(INDEX_T)(%s + %s)", b.corner(dim), s.placeInBox(dim))
	if b.overshoots(s.region, dim) || s.endsInsideBlock(dim) {
		return fmt.Sprintf("min(%s, (INDEX_T)%d)", place, b.extent[dim]-1)
	}
	return place
}

func (s schedule) placeInBox(dim int) string {
	step := func(e edge) int64 { return map[bool]int64{true: e.step}[e.dim == dim] }
	return s.ofItem(step) + " + " + s.ofMove(step, s.start[dim])
}

// ofItem is a work-item's share of a move's place.
func (s schedule) ofItem(stride func(edge) int64) string {
	var parts []string
	divisor := int64(1)
	for _, e := range s.edges {
		parts = appendPlace(parts, term{"item", divisor, e.items, e.grain}, s.items, e.size-e.grain, stride(e))
		divisor *= e.items
	}
	return sum(parts)
}

// ofMove is the rest, which unrolling makes constant. Moves that share their operands follow each
// other, so that few are held at a time.
func (s schedule) ofMove(stride func(edge) int64, start int64) string {
	var parts []string
	if start > 0 {
		parts = append(parts, fmt.Sprint(start))
	}
	_, moves := totals(s.edges)
	divisor := int64(1)
	for _, isRead := range []bool{false, true} {
		for _, e := range slices.DeleteFunc(slices.Clone(s.edges), func(e edge) bool { return e.isRead != isRead }) {
			parts = appendPlace(parts, term{s.move, divisor, e.grain, 1}, moves, e.grain, stride(e))
			parts = appendPlace(parts, term{s.move, divisor * e.grain, e.rounds(), e.items * e.grain}, moves, e.size-e.items*e.grain, stride(e))
			divisor *= e.moves()
		}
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
