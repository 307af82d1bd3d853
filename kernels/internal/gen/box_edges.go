package gen

import (
	"cmp"
	"slices"

	"gputop/kernels/internal/ints"
)

// edge is a part of one of a box's dimensions that has a single stride in both images.
type edge struct {
	dim                  int
	step, size, from, to int64
	// items divide the edge, each taking grain neighbours at a time.
	items, grain int64
	// isLookedUp says that operands vary along it, or that it has seams.
	isLookedUp bool
	// isInWord says that it holds the neighbours that are written, or fetched, as one word.
	isInWord bool
	// isRow says that it counts a row's words, or their lanes.
	isRow bool
	seams []seam
}

func (e edge) rounds() int64 { return ints.CeilDiv(e.size, e.items*e.grain) }

func (e edge) moves() int64 { return e.grain * e.rounds() }

func inSource(e edge) int64 { return e.from }

func inDst(e edge) int64 { return e.to }

// moved is how much of a dimension is moved: the box, less any padding that it always has.
func (b Box) moved(dim int) int64 { return min(b.size[dim]+b.halo[dim], b.extent[dim]) }

func (b Box) edges(source, dst image) (edges []edge) {
	for dim := range b.size {
		cuts := []int64{1, b.moved(dim)}
		for _, axis := range slices.Concat(source.axes, dst.axes) {
			if axis.Dim == dim {
				cuts = append(cuts, min(axis.Step, b.moved(dim)))
			}
		}
		slices.Sort(cuts)
		cuts = slices.Compact(cuts)
		seams := b.shifting(source.side, dim)
		for i, step := range cuts[:len(cuts)-1] {
			edges = append(edges, edge{
				dim: dim, step: step, size: ints.CeilDiv(cuts[i+1], step), from: source.pitchAt(dim, step), to: dst.pitchAt(dim, step),
				items: 1, grain: 1, isLookedUp: b.operandsVaryIn(dim) || len(seams) > 0, seams: seams,
			})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.to, b.to) })
	if b.MovesQuads() {
		within, across := splitQuads(edges[0])
		edges[0] = across
		edges = append(edges, within)
	}
	return edges
}

// totals counts the work-items that move, and the moves of each.
func totals(edges []edge) (items, moves int64) {
	items, moves = 1, 1
	for _, e := range edges {
		items, moves = items*e.items, moves*e.moves()
	}
	return items, moves
}

// extraLookups counts how often a work-item must read its operands, or find a seam, again.
func extraLookups(edges []edge) int64 {
	lookups := int64(1)
	for _, e := range edges {
		if e.isLookedUp {
			lookups *= e.moves()
		}
	}
	return lookups - 1
}

func (b Box) movedElements() int64 {
	elements := int64(1)
	for dim := range b.size {
		elements *= b.moved(dim)
	}
	return elements
}
