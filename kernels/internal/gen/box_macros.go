package gen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gputop/kernels/op"
)

// DefineBox tells rearrange.cl where a box's runs lie, in each tensor and in its image, and how
// the work-items move the elements between the images.
func (k *Kernel) DefineBox(b Box, groupSize int64) {
	source, dst := b.images()
	k.defineImage("SRC", b, source, groupSize)
	k.defineImage("DST", b, dst, groupSize)
	cut := b.dst[dst.inRun-1]
	k.Define(FromLayout, "DST_SECTOR", b.sector)
	k.Define(FromLayout, "DST_OWN", dst.own)
	k.Define(FromLayout, "DST_LINE", dst.line)
	k.Define(FromLayout, "DST_LINE_BEFORE(box)", "("+b.cornerOn(cut, cut.Stride)+")")
	var inside []string
	for i, axis := range dst.axes {
		if i >= dst.inRun && axis.Size%b.along(axis) != 0 {
			inside = append(inside, fmt.Sprintf("%s + %s < %d", b.cornerOn(axis, 1), b.runOn(dst, i, 1), axis.Size))
		}
	}
	k.Define(FromLayout, "DST_HAS_RUN(box, run)", allOf(inside))
	edges, _ := b.shareMoves(groupSize)
	k.defineMoves(b, edges)
	k.definePlaces(b, edges)
}

func allOf(conditions []string) string {
	return "(" + cmp.Or(strings.Join(conditions, " && "), "1") + ")"
}

func (k *Kernel) defineImage(name string, b Box, m image, groupSize int64) {
	var corner, inTensor, inImage []string
	for i, axis := range m.axes {
		if b.own(axis) < axis.Size && b.countAlong(axis.Dim) > 1 {
			corner = append(corner, b.cornerOn(axis, axis.Stride))
		}
		if i >= m.inRun && b.along(axis) > 1 {
			inTensor = append(inTensor, b.runOn(m, i, axis.Stride))
			inImage = append(inImage, b.runOn(m, i, m.pitches[i]))
		}
	}
	k.Define(FromLayout, name+"_BOX_AT(box)", sum(corner))
	k.Define(FromLayout, name+"_ALIGNMENT", m.alignment)
	k.Define(FromLayout, name+"_RUNS", m.runs)
	k.Define(FromLayout, name+"_RUN", m.run)
	k.Define(FromLayout, name+"_RUN_VECTORS", m.vectors)
	k.Define(FromLayout, name+"_RUN_AT(run)", sum(inTensor))
	k.Define(FromLayout, name+"_RUN_SLOT(run)", sum(inImage))
	k.Define(FromLayout, name+"_PERIOD", m.period)
	k.Define(FromLayout, name+"_IMAGE_VECTORS", m.elements/b.lanes)
	k.Define(FromLayout, name+"_BUSY_ITEMS", m.busyItems(groupSize))
}

// boxOrder lists dimensions from the one that changes with every box. Boxes that share sectors must
// run close together for the cache to serve both, so the shorter of the two cut dimensions comes first.
func (b Box) boxOrder() []int {
	order := slices.Compact([]int{b.dst[b.cut(b.dst)].Dim, b.source[b.cut(b.source)].Dim})
	slices.SortStableFunc(order, func(x, y int) int { return cmp.Compare(b.countAlong(x), b.countAlong(y)) })
	for _, axis := range b.dst {
		if b.own(axis) < axis.Size && !slices.Contains(order, axis.Dim) {
			order = append(order, axis.Dim)
		}
	}
	return order
}

// corner is where the box starts in a dimension.
func (b Box) corner(dim int) string {
	if b.countAlong(dim) == 1 {
		return "0"
	}
	order, divisor := b.boxOrder(), int64(1)
	for _, earlier := range order[:slices.Index(order, dim)] {
		divisor *= b.countAlong(earlier)
	}
	return term{"box", divisor, b.countAlong(dim), b.size[dim]}.text(b.Count())
}

// cornerOn is where the box starts on an axis, times a stride.
func (b Box) cornerOn(axis op.Axis, stride int64) string {
	return term{b.corner(axis.Dim), axis.Step, axis.Size, stride}.text(b.covered(axis.Dim))
}

// runOn is a run's place in the box on the image's axis i, times a stride.
func (b Box) runOn(m image, i int, stride int64) string {
	divisor := int64(1)
	for _, inner := range m.axes[m.inRun:i] {
		divisor *= b.along(inner)
	}
	return term{"run", divisor, b.along(m.axes[i]), stride}.text(m.runs)
}

func (k *Kernel) defineMoves(b Box, edges []edge) {
	var inside []string
	for dim, extent := range b.extent {
		ofItem, ofMove := places(edges, stepsIn(dim))
		if b.endsInsideBlock(edges, dim) {
			inside = append(inside, fmt.Sprintf("%s + %s < %d", ofItem, ofMove, b.moved(dim)))
		}
		if b.covered(dim) > extent && b.overshoots(dim) {
			inside = append(inside, fmt.Sprintf("%s + %s + %s < %d", b.corner(dim), ofItem, ofMove, extent))
		}
	}
	items, moves := totals(edges)
	itemFrom, moveFrom := places(edges, inSource)
	itemTo, moveTo := places(edges, inDst)
	k.Define(FromVariant, "THIS_ITEM", "((uint)get_local_id(0) % BOX_GROUP_SIZE)")
	k.Define(FromLayout, "MOVING_ITEMS", items)
	k.Define(FromLayout, "MOVES", moves)
	k.Define(FromLayout, "ITEM_FROM(item)", itemFrom)
	k.Define(FromLayout, "ITEM_TO(item)", itemTo)
	k.Define(FromLayout, "MOVE_FROM(move)", moveFrom)
	k.Define(FromLayout, "MOVE_TO(move)", moveTo)
	k.Define(FromLayout, "HAS_MOVE(box, item, move)", allOf(inside))
}

// places gives the two expressions whose sum is a move's place: the item's, and the move's, which unrolling
// makes constant. What would overshoot an edge steps back and repeats a move, which needs no branch.
func places(edges []edge, stride func(edge) int64) (ofItem, ofMove string) {
	add := func(parts []string, t term, limit, most, stride int64) []string {
		if t.size == 1 || stride == 0 {
			return parts
		}
		if (t.size-1)*t.stride > most {
			return append(parts, fmt.Sprintf("min(%s, %du) * %d", t.text(limit), most, stride))
		}
		t.stride *= stride
		return append(parts, t.text(limit))
	}
	var itemParts, moveParts []string
	items, moves := totals(edges)
	itemDivisor, moveDivisor := int64(1), int64(1)
	for _, e := range edges {
		itemParts = add(itemParts, term{"item", itemDivisor, e.items, e.grain}, items, e.size-e.grain, stride(e))
		itemDivisor *= e.items
	}
	// Moves that share their operands follow each other, so that few are held at a time.
	for _, isRead := range []bool{false, true} {
		for _, e := range edges {
			if e.isRead == isRead {
				moveParts = add(moveParts, term{"move", moveDivisor, e.grain, 1}, moves, e.grain, stride(e))
				moveParts = add(moveParts, term{"move", moveDivisor * e.grain, e.rounds(), e.items * e.grain}, moves, e.size-e.items*e.grain, stride(e))
				moveDivisor *= e.moves()
			}
		}
	}
	return sum(itemParts), sum(moveParts)
}
