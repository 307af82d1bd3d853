package gen

import (
	"cmp"
	"math"
	"slices"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

const (
	warpSize, banks, bankBytes = 32, 32, 4
	// mostShared is how many of a box's edges the work-items may divide.
	mostShared = 3
	// A move is a read and a write, which take a cycle each unless a warp's items meet in a bank.
	cyclesPerMove = 2
	// A move may also compute, and read an operand.
	cyclesPerComputedMove, cyclesPerOperandRead = 2.6, 2
)

// edge is a part of one of a box's dimensions that has a single stride in both images.
type edge struct {
	dim                  int
	step, size, from, to int64
	// items divide the edge, each taking grain neighbours at a time.
	items, grain int64
	// isRead says that operands vary along it.
	isRead bool
}

func (e edge) rounds() int64 { return ints.CeilDiv(e.size, e.items*e.grain) }

func (e edge) moves() int64 { return e.grain * e.rounds() }

func inSource(e edge) int64 { return e.from }

func inDst(e edge) int64 { return e.to }

// region is a part of a box whose moves are shared out together.
type region struct {
	start, size op.Point
	// edges are in the order in which work-items count through them.
	edges []edge
}

// regions lists what is moved: the box, less any padding that it always has, and then any fringe.
func (b Box) regions() []region {
	var whole region
	for dim := range b.size {
		whole.size[dim] = min(b.size[dim]+b.halo[dim], b.extent[dim])
	}
	if b.fringe == 0 {
		return []region{whole}
	}
	cut := b.cut(b.dst)
	row, rows := b.dst[cut-1].Dim, b.dst[cut].Dim
	whole.size[rows] = b.size[rows]
	fringe := whole
	fringe.start[rows], fringe.size[rows], fringe.size[row] = b.size[rows], 1, b.fringe
	return []region{whole, fringe}
}

// overshoots reports whether the last box's region reaches past the end of a dimension.
func (b Box) overshoots(r region, dim int) bool {
	return (b.countAlong(dim)-1)*b.size[dim]+r.start[dim]+r.size[dim] > b.extent[dim]
}

// endsInsideBlock reports whether a dimension's edges span more than is moved.
func (r region) endsInsideBlock(dim int) bool {
	return slices.ContainsFunc(r.edges, func(e edge) bool { return e.dim == dim && e.step*e.size > r.size[dim] })
}

func (b Box) edges(size op.Point, source, dst image) (edges []edge) {
	for dim, moved := range size {
		cuts := []int64{1, moved}
		for _, axis := range slices.Concat(b.source, b.dst) {
			if axis.Dim == dim {
				cuts = append(cuts, min(axis.Step, moved))
			}
		}
		slices.Sort(cuts)
		cuts = slices.Compact(cuts)
		for i, step := range cuts[:len(cuts)-1] {
			edges = append(edges, edge{dim, step, ints.CeilDiv(cuts[i+1], step), source.pitchAt(dim, step), dst.pitchAt(dim, step), 1, 1, b.readsAlong[dim]})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.to, b.to) })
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

// extraReads counts how often a work-item must read its operands again.
func extraReads(edges []edge) int64 {
	reads := int64(1)
	for _, e := range edges {
		if e.isRead {
			reads *= e.moves()
		}
	}
	return reads - 1
}

// moveCycles also charges a little for idle warps, which leave the group waiting longer for the others.
func moveCycles(moves, warps, groupSize int64, perMove float64) float64 {
	return float64(moves) * (float64(warps)*perMove + float64(max(0, groupSize/warpSize-warps))/2)
}

func (b Box) leastCyclesPerMove() float64 {
	if b.movesCompute {
		return cyclesPerMove + cyclesPerComputedMove
	}
	return cyclesPerMove
}

func (b Box) leastMoveCycles(groupSize int64) (cycles float64) {
	for _, r := range b.regions() {
		elements := int64(1)
		for _, size := range r.size {
			elements *= size
		}
		cycles += moveCycles(ints.CeilDiv(elements, groupSize), ints.CeilDiv(min(elements, groupSize), warpSize), groupSize, b.leastCyclesPerMove())
	}
	return cycles
}

// sharing searches for the division of a box among work-items that takes local memory least time.
type sharing struct {
	box         Box
	groupSize   int64
	best        []edge
	leastCycles float64
}

// shareMoves gives a fringe to the same work-items as the rest.
func (b Box) shareMoves(groupSize int64) (regions []region, cycles float64) {
	source, dst := b.images()
	regions, items := b.regions(), groupSize
	for i, r := range regions {
		s := sharing{box: b, groupSize: items, leastCycles: math.Inf(1)}
		s.divide(b.edges(r.size, source, dst), 0, items)
		regions[i].edges, cycles = s.best, cycles+s.leastCycles
		items, _ = totals(s.best)
	}
	return regions, cycles
}

// divide tries each way to spend the items on the edges from next on.
func (s *sharing) divide(edges []edge, next int, items int64) {
	last := min(len(edges), mostShared) - 1
	if next > last || items == 1 {
		s.consider(edges)
		return
	}
	for i := next; i < len(edges); i++ {
		edges[next], edges[i] = edges[i], edges[next]
		e, coarsest := &edges[next], int64(1)
		if next == 0 {
			// Neighbours that lie a bank apart in one image, and an odd number of banks in the other, never meet.
			coarsest = max(1, min(bankBytes/min(s.box.sourceImageBytes, s.box.dstImageBytes), e.size/2))
		}
		for e.grain = 1; e.grain <= coarsest; e.grain *= 2 {
			for _, share := range shares(ints.CeilDiv(e.size, e.grain), items, next == last) {
				e.items = share
				s.divide(edges, next+1, items/share)
			}
		}
		e.items, e.grain = 1, 1
		edges[next], edges[i] = edges[i], edges[next]
	}
}

// shares lists how many of the items might divide some places: one each, whole warps, or a power of two.
func shares(places, items int64, isLast bool) []int64 {
	most := min(items, places)
	all := []int64{most, min(items, ints.RoundUp(most, min(ints.CeilPowerOfTwo(most), warpSize)))}
	for share := ints.CeilPowerOfTwo(most) / 2; share > 1 && !isLast; share /= 2 {
		all = append(all, share)
	}
	return slices.Compact(all)
}

func (s *sharing) consider(edges []edge) {
	items, moves := totals(edges)
	warps := ints.CeilDiv(items, warpSize)
	// Runs start anywhere in a bank, so each sampled warp is given another start.
	const samples = 4
	perMove := s.box.leastCyclesPerMove() + float64(cyclesPerOperandRead*extraReads(edges))/float64(moves)
	for sample := int64(0); moveCycles(moves, warps, s.groupSize, perMove) < s.leastCycles; sample++ {
		if sample == samples {
			s.best, s.leastCycles = slices.Clone(edges), moveCycles(moves, warps, s.groupSize, perMove)
			return
		}
		first := sample % warps * warpSize
		end := min(first+warpSize, items)
		perMove += float64(conflicts(edges, inSource, s.box.sourceImageBytes, first, end, sample)+conflicts(edges, inDst, s.box.dstImageBytes, first, end, sample)) / samples
	}
}

// conflicts counts the extra cycles that some work-items take, for wanting several words from one bank.
func conflicts(edges []edge, stride func(edge) int64, elementBytes, firstItem, endItem, start int64) (most int) {
	var words [banks][warpSize]int32
	var counts [banks]int
	for item := firstItem; item < endItem; item++ {
		offset, rest := int64(0), item
		for _, e := range edges[:min(len(edges), mostShared)] {
			offset, rest = offset+min(rest%e.items*e.grain, e.size-e.grain)*stride(e), rest/e.items
		}
		word := int32((start*elementBytes%bankBytes + offset*elementBytes) / bankBytes)
		if bank := word % banks; !slices.Contains(words[bank][:counts[bank]], word) {
			words[bank][counts[bank]], most = word, max(most, counts[bank])
			counts[bank]++
		}
	}
	return most
}
