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
	cyclesPerSpanningStore                                                      = 5
	// exposedWeaving is the share of those that the other group does not hide.
	exposedWeaving = 0.81
	// An H100's cache looks up 80 lines a cycle for all its multiprocessors, however little of each is wanted.
	// That bounds boxes with short rows.
	cyclesPerLineLookedUp = 1.9

	cyclesToWriteRaggedEnd, cyclesPerWovenRaggedEnd, cyclesPerLineFetched = 12.4, 2.2, 0.27
)

// weavingCost has all but the bank conflicts, which take longer to count.
func (b Box) weavingCost(sources []image, dst image, groupSize int64) cost {
	raggedRuns := b.sectorSplittingShare(dst) * float64(dst.runs)
	c := cost{
		vectors: cyclesToWriteRaggedEnd * raggedRuns, fetching: cyclesPerLineLookedUp * dst.lines(),
		memory: b.traffic()/bytesPerCycle + cyclesPerWovenRaggedEnd*raggedRuns, exposed: exposedWeaving, perMiss: 1,
	}
	if b.spansGaps(dst) {
		c.vectors += cyclesPerSpanningStore * float64(dst.runs*dst.vectors) / warpSize
	}
	for _, source := range sources {
		n := b.bundling(source.side, groupSize)
		c.vectors += exposedWeaving * n.cycles(groupSize)
		lines := float64(n.loads()) * n.linesPerLoad()
		c.fetching += cyclesPerLineLookedUp * lines
		c.memory += cyclesPerLineFetched * lines
	}
	return c
}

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

func (b Box) wovenConflictCycles(source, dst image, groupSize int64) float64 {
	n := b.bundling(source.side, groupSize)
	return cyclesPerWovenConflict * source.accesses() * float64(n.loads()) * n.conflicts(dst)
}
