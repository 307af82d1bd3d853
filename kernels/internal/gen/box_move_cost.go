package gen

import (
	"math"

	"gputop/kernels/internal/ints"
)

// What moves between two images cost, in cycles.
const (
	// A read or a write takes a cycle, unless a warp's items meet in a bank.
	cyclesPerAccess = 1
	// A move may also compute, and look up an operand or a seam.
	cyclesPerComputedMove, cyclesPerLookup = 0.9, 2
	// A work-item that holds more bytes of images and lookups spills registers.
	mostHeldBytes, bytesPerLookup, cyclesPerSpilledByte = 88, 4, 40
	// It spills sooner if it must pack elements of one byte.
	mostHeldSingleBytes = 64
)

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

func (b Box) leastMoveCycles(sources []image, groupSize int64) (cycles float64) {
	if b.computing == Weaving {
		return 0
	}
	if b.computing == Meeting {
		return b.leastFetchCycles(sources)
	}
	elements := b.movedElements()
	for _, source := range sources {
		cycles += moveCycles(ints.CeilDiv(elements, groupSize), ints.CeilDiv(min(elements, groupSize), warpSize), groupSize, b.leastCyclesPerMove(source.side), b.cyclesPerIdleMove())
	}
	return cycles
}

func (b Box) movingCycles(source, dst image, groupSize int64) float64 {
	if b.computing == Weaving {
		return b.wovenConflictCycles(source, dst, groupSize)
	}
	_, cycles := b.shareMoves(source, dst, groupSize)
	return cycles
}

// movePrices weighs the divisions of a source's moves.
type movePrices struct {
	groupSize, fromBytes, toBytes int64
	readsPerMove, writesPerMove   float64
	leastPerMove, perIdleMove     float64
	// mostHeld is how many bytes a work-item can keep in registers.
	mostHeld int64
}

func (b Box) movePrices(source, dst image, groupSize int64) movePrices {
	p := movePrices{
		groupSize: groupSize, fromBytes: source.imageBytes, toBytes: dst.imageBytes, mostHeld: b.mostHeld(source, groupSize),
		readsPerMove: accessesPerMove(b.readsQuads(source.side)), writesPerMove: accessesPerMove(b.MovesQuads()),
		leastPerMove: b.leastCyclesPerMove(source.side), perIdleMove: b.cyclesPerIdleMove(),
	}
	if b.computing.OnVectors() {
		p.toBytes = p.fromBytes
	}
	return p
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

func (p movePrices) cycles(edges []edge, toBeat float64) float64 {
	items, moves := totals(edges)
	perMove := p.leastPerMove + float64(cyclesPerLookup*extraLookups(edges))/float64(moves)
	spilling := float64(cyclesPerSpilledByte * max(0, moves*p.toBytes+extraLookups(edges)*bytesPerLookup-p.mostHeld))
	for sample := int64(0); ; sample++ {
		cycles := spilling + moveCycles(moves, ints.CeilDiv(items, warpSize), p.groupSize, perMove, p.perIdleMove)
		if sample == sampledWarps || cycles >= toBeat {
			return cycles
		}
		w := sampledWarp(sample, items)
		perMove += (p.readsPerMove*w.conflicts(edges, readAt, p.fromBytes) + p.writesPerMove*w.conflicts(edges, writtenAt, p.toBytes)) / sampledWarps
	}
}
