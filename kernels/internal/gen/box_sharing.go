package gen

import (
	"math"
	"slices"

	"gputop/kernels/internal/ints"
)

// mostShared is how many of a box's edges the work-items may divide.
const mostShared = 3

// schedule is a source's edges, in the order in which work-items count through them.
type schedule struct {
	edges []edge
	// row is set for a Meeting.
	row row
}

// sharing searches for the division of a box among work-items that takes least time.
type sharing struct {
	// cycles may stop counting at toBeat.
	cycles func(edges []edge, toBeat float64) float64
	// An item may take up to coarsest neighbours on the first edge.
	coarsest int64
	// A multiple of word items are worth a try on any edge.
	word int64

	best        []edge
	leastCycles float64
}

func (b Box) shareMoves(source, dst image, groupSize int64) (_ schedule, cycles float64) {
	plan, s := schedule{edges: b.edges(source, dst)}, sharing{coarsest: 1, word: 1, leastCycles: math.Inf(1)}
	if b.computing == Meeting {
		plan = b.inWords(plan.edges, source.side)
		s.cycles, s.word = b.fetchPrices(plan.row, source, groupSize).cycles, plan.row.word
	} else {
		prices := b.movePrices(source, dst, groupSize)
		// Neighbours that lie a bank apart in one image, and an odd number of banks in the other, never meet.
		s.cycles, s.coarsest = prices.cycles, bankBytes/min(prices.fromBytes, prices.toBytes)
	}
	s.divide(plan.edges, 0, groupSize)
	plan.edges = s.best
	return plan, s.leastCycles
}

// divide tries each way to spend the items on the edges from next on. One item takes all that is in a word.
func (s *sharing) divide(edges []edge, next int, items int64) {
	divisible := len(edges)
	if divisible > 0 && edges[divisible-1].isInWord {
		divisible--
	}
	last := min(divisible, mostShared) - 1
	if next > last || items == 1 {
		if cycles := s.cycles(edges, s.leastCycles); cycles < s.leastCycles {
			s.best, s.leastCycles = slices.Clone(edges), cycles
		}
		return
	}
	for i := next; i < divisible; i++ {
		edges[next], edges[i] = edges[i], edges[next]
		e, coarsest := &edges[next], int64(1)
		if next == 0 {
			coarsest = max(1, min(s.coarsest, e.size/2))
		}
		for e.grain = 1; e.grain <= coarsest; e.grain *= 2 {
			for _, share := range s.shares(ints.CeilDiv(e.size, e.grain), items, next == last) {
				e.items = share
				s.divide(edges, next+1, items/share)
			}
		}
		e.items, e.grain = 1, 1
		edges[next], edges[i] = edges[i], edges[next]
	}
}

// shares lists how many of the items might divide some places: one each, whole warps, or a power of two.
func (s *sharing) shares(places, items int64, isLast bool) []int64 {
	most := min(items, places)
	all := []int64{most, min(items, ints.RoundUp(most, min(ints.CeilPowerOfTwo(most), warpSize)))}
	if s.word < most && most < places {
		all = append(all, most-most%s.word)
	}
	for share := ints.CeilPowerOfTwo(most) / 2; share > 1 && !isLast; share /= 2 {
		all = append(all, share)
	}
	return slices.Compact(all)
}
