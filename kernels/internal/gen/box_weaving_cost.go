package gen

import (
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// What a Weaving costs, in cycles. These were fitted like the other boxes' costs.
const (
	// These are for one warp. One that has no turn left keeps the others' loads waiting.
	cyclesPerTurn, cyclesPerWovenLoad, cyclesPerIdleLoad, cyclesPerComputedWord = 15, 4, 6, 1.2
	cyclesPerWovenLine, cyclesPerWovenConflict                                  = 0.8, 0.5
	cyclesPerSpanningStore                                                      = 7

	cyclesPerWovenRaggedEnd, cyclesPerLineFetched, costOfWovenMiss = 9.5, 0.11, 1.95
)

func (b Box) weavingCost(sources []image, dst image) cost {
	c := cost{memory: b.traffic() / bytesPerCycle, exposed: 1, perMiss: costOfWovenMiss}
	if b.spansGaps(dst) {
		c.vectors = cyclesPerSpanningStore * float64(dst.runs*dst.vectors) / warpSize
	}
	c.memory += cyclesPerWovenRaggedEnd * b.sectorSplittingShare(dst) * float64(dst.runs)
	for _, source := range sources {
		c.memory += cyclesPerLineFetched * source.lines()
	}
	return c
}

// cycles leaves out bank conflicts, which take longer to count.
func (n bundling) cycles(groupSize int64) float64 {
	perLoad := cyclesPerWovenLoad + cyclesPerWovenLine*n.linesPerLoad()
	if computes := !n.source.isSecond; computes {
		perLoad += cyclesPerComputedWord * float64(n.source.word())
	}
	turns := n.turns()
	idleLoads := (ints.RoundUp(turns, ints.CeilDiv(groupSize, warpSize)) - turns) * n.deep.rounds() * n.rows
	return cyclesPerTurn*float64(turns) + perLoad*float64(n.loads()) + cyclesPerIdleLoad*float64(idleLoads)
}

// linesPerLoad counts the cache lines that a warp's load touches, on average. Rows that lie close share some.
func (n bundling) linesPerLoad() float64 {
	pieces, span := max(1, float64(n.warpWords)/float64(n.words)), min(n.words, n.warpWords)*wordBytes
	alignment := ints.Alignment(CacheLineBytes, span)
	for _, d := range n.digits {
		stride, together := d.every*d.Stride*n.source.bytes, min(int64(pieces), d.count)
		if together == 1 || stride >= span+CacheLineBytes-alignment {
			alignment = ints.Alignment(alignment, stride)
			break
		}
		span, pieces = span+(together-1)*stride, pieces/float64(together)
		alignment = ints.Alignment(CacheLineBytes, span)
	}
	return pieces * (1 + float64(span-max(alignment, wordBytes))/CacheLineBytes)
}

// conflicts is the extra cycles that one of a warp's writes takes, on average.
func (n bundling) conflicts(dst image) (cycles float64) {
	for sample := range int64(sampledWarps) {
		var use bankUse
		first := sample * n.turns() / sampledWarps * n.warpWords
		for word := first; word < min(first+n.warpWords, n.bundles()*n.words); word++ {
			var place op.Point
			place[n.source.axes[0].Dim] = word % n.words * n.source.word()
			bundle := word / n.words
			for _, d := range n.digits {
				place[d.Dim], bundle = place[d.Dim]+bundle%d.count*d.every*d.Step, bundle/d.count
			}
			use.add(dst.slotOf(place) * dst.bytes)
		}
		cycles += float64(use.conflicts) / sampledWarps
	}
	return cycles
}

func (b Box) leastWeavingCycles(sources []image, groupSize int64) (cycles float64) {
	for _, source := range sources {
		cycles += b.bundling(source.side, groupSize).cycles(groupSize)
	}
	return cycles
}

func (b Box) weavingCycles(source, dst image, groupSize int64) float64 {
	n := b.bundling(source.side, groupSize)
	return n.cycles(groupSize) + cyclesPerWovenConflict*source.accesses()*float64(n.loads())*n.conflicts(dst)
}
