package gen

import (
	"cmp"
	"math"
	"slices"

	"gputop/kernels/internal/ints"
)

const (
	warpSize, banks, bankBytes = 32, 32, 4
	// mostShared is how many of a box's edges the work-items may divide.
	mostShared = 3
	// A read or a write takes a cycle, unless a warp's items meet in a bank.
	cyclesPerAccess = 1
	// A move may also compute, and look up an operand or a seam.
	cyclesPerComputedMove, cyclesPerLookup = 0.9, 2
	// A work-item that holds more bytes of images and lookups spills registers.
	mostHeldBytes, bytesPerLookup, cyclesPerSpilledByte = 88, 4, 40
	// It spills sooner if it must pack elements of one byte.
	mostHeldSingleBytes = 64
)

// edge is a part of one of a box's dimensions that has a single stride in both images.
type edge struct {
	dim                  int
	step, size, from, to int64
	// items divide the edge, each taking grain neighbours at a time.
	items, grain int64
	// isLookedUp says that operands vary along it, or that it has seams.
	isLookedUp bool
	// isQuad says that it holds the neighbours that are written at once.
	isQuad bool
	seams  []seam
}

func (e edge) rounds() int64 { return ints.CeilDiv(e.size, e.items*e.grain) }

func (e edge) moves() int64 { return e.grain * e.rounds() }

func inSource(e edge) int64 { return e.from }

func inDst(e edge) int64 { return e.to }

func readAt(e *edge, place int64) int64 {
	slot := place * e.from
	for _, s := range e.seams {
		slot += place * e.step / s.every * s.shift
	}
	return slot
}

func writtenAt(e *edge, place int64) int64 { return place * e.to }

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

// cyclesPerIdleMove is for a warp that leaves the group waiting longer for the others, and most if they wait for operands.
func (b Box) cyclesPerIdleMove() float64 {
	if len(b.operands) > 0 {
		return 1
	}
	return 0.5
}

func moveCycles(moves, warps, groupSize int64, perMove, perIdleMove float64) float64 {
	return float64(moves) * (float64(warps)*perMove + float64(max(0, groupSize/warpSize-warps))*perIdleMove)
}

func accessesPerMove(inQuads bool) float64 {
	if inQuads {
		return 1.0 / quad
	}
	return 1
}

func (b Box) leastCyclesPerMove(source side) float64 {
	cycles := cyclesPerAccess * (accessesPerMove(b.readsQuads(source)) + accessesPerMove(b.MovesQuads()))
	if b.computing == OnTheMove {
		cycles += cyclesPerComputedMove
	}
	return cycles
}

func (b Box) leastMoveCycles(groupSize int64) (cycles float64) {
	elements := int64(1)
	for dim := range b.size {
		elements *= b.moved(dim)
	}
	for _, source := range b.sources {
		cycles += moveCycles(ints.CeilDiv(elements, groupSize), ints.CeilDiv(min(elements, groupSize), warpSize), groupSize, b.leastCyclesPerMove(source), b.cyclesPerIdleMove())
	}
	return cycles
}

// sharing searches for the division of a box among work-items that takes local memory least time.
type sharing struct {
	groupSize, fromBytes, toBytes int64
	readsPerMove, writesPerMove   float64
	leastPerMove, perIdleMove     float64
	leastCycles                   float64
	// mostHeld is how many bytes a work-item can keep in registers.
	mostHeld int64
	// The first divisible edges may be shared.
	divisible int
	best      []edge
}

func (b Box) mostHeld(source image, groupSize int64) int64 {
	if !b.InPlace() {
		return math.MaxInt32
	}
	bytes := int64(mostHeldBytes)
	if source.imageBytes == 1 {
		bytes = mostHeldSingleBytes
	}
	return int64(float64(bytes)*b.share) * itemsPerPass / groupSize / int64(len(b.sources))
}

// shareMoves returns a source's edges in the order in which work-items count through them.
func (b Box) shareMoves(source, dst image, groupSize int64) (edges []edge, cycles float64) {
	edges = b.edges(source, dst)
	s := sharing{
		groupSize: groupSize, fromBytes: source.imageBytes, toBytes: dst.imageBytes, mostHeld: b.mostHeld(source, groupSize), divisible: len(edges),
		readsPerMove: accessesPerMove(b.readsQuads(source.side)), writesPerMove: accessesPerMove(b.MovesQuads()),
		leastPerMove: b.leastCyclesPerMove(source.side), perIdleMove: b.cyclesPerIdleMove(), leastCycles: math.Inf(1),
	}
	if b.computing.OnVectors() {
		s.toBytes = s.fromBytes
	}
	if b.MovesQuads() {
		s.divisible--
	}
	s.divide(edges, 0, groupSize)
	return s.best, s.leastCycles
}

// divide tries each way to spend the items on the edges from next on.
func (s *sharing) divide(edges []edge, next int, items int64) {
	last := min(s.divisible, mostShared) - 1
	if next > last || items == 1 {
		s.consider(edges)
		return
	}
	for i := next; i < s.divisible; i++ {
		edges[next], edges[i] = edges[i], edges[next]
		e, coarsest := &edges[next], int64(1)
		if next == 0 {
			// Neighbours that lie a bank apart in one image, and an odd number of banks in the other, never meet.
			coarsest = max(1, min(bankBytes/min(s.fromBytes, s.toBytes), e.size/2))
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
	perMove := s.leastPerMove + float64(cyclesPerLookup*extraLookups(edges))/float64(moves)
	spilling := float64(cyclesPerSpilledByte * max(0, moves*s.toBytes+extraLookups(edges)*bytesPerLookup-s.mostHeld))
	cycles := func() float64 { return spilling + moveCycles(moves, warps, s.groupSize, perMove, s.perIdleMove) }
	for sample := int64(0); cycles() < s.leastCycles; sample++ {
		if sample == samples {
			s.best, s.leastCycles = slices.Clone(edges), cycles()
			return
		}
		first := sample % warps * warpSize
		end := min(first+warpSize, items)
		reading, writing := conflicts(edges, readAt, s.fromBytes, first, end, sample), conflicts(edges, writtenAt, s.toBytes, first, end, sample)
		perMove += (s.readsPerMove*float64(reading) + s.writesPerMove*float64(writing)) / samples
	}
}

// conflicts counts the extra cycles that some work-items take, for wanting several words from one bank.
func conflicts(edges []edge, slot func(*edge, int64) int64, elementBytes, firstItem, endItem, start int64) (most int) {
	var words [banks][warpSize]int32
	var counts [banks]int
	for item := firstItem; item < endItem; item++ {
		offset, rest := int64(0), item
		for i := range min(len(edges), mostShared) {
			e := &edges[i]
			offset, rest = offset+slot(e, min(rest%e.items*e.grain, e.size-e.grain)), rest/e.items
		}
		word := int32((start*elementBytes%bankBytes + offset*elementBytes) / bankBytes)
		if bank := word % banks; !slices.Contains(words[bank][:counts[bank]], word) {
			words[bank][counts[bank]], most = word, max(most, counts[bank])
			counts[bank]++
		}
	}
	return most
}
