package gen

import (
	"slices"

	"gputop/kernels/internal/ints"
)

// What a Meeting costs, in cycles. These were fitted like the other boxes' costs.
const (
	// These are for one warp. One that has nothing to fetch leaves fewer words in flight.
	cyclesPerMetLane, cyclesPerMetConflict, cyclesPerFetch, cyclesPerIdleFetch = 1.05, 1, 3, 3.5
	// A load takes a turn for each cache line. The group waits for each once, or again if a row takes several rounds.
	cyclesPerLineLoaded, cyclesPerLineAwaited = 0.78, 0.45
	// Rows that start at different places in their words each need their own addresses and conditions.
	cyclesPerShiftedLane = 1

	cyclesPerMeeting, cyclesPerMetRun, cyclesPerMetRaggedEnd, costOfMetMiss = 220, 0.7, 9, 1.7
)

// meetingCost has no moves to hide: they hold up the loads.
func (b Box) meetingCost(dst image) cost {
	c := cost{vectors: cyclesPerMeeting*b.share + cyclesPerMetRun*float64(dst.runs), memory: b.traffic() / bytesPerCycle, exposed: 1, perMiss: costOfMetMiss}
	c.memory += cyclesPerMetRaggedEnd * b.sectorSplittingShare(dst) * float64(dst.runs)
	return c
}

func (b Box) leastFetchCycles(sources []image) (cycles float64) {
	lanes := float64(b.movedElements()) / warpSize
	for _, source := range sources {
		words := lanes / float64(source.word())
		cycles += cyclesPerMetLane*lanes + cyclesPerFetch*words + cyclesPerLineLoaded*max(words, source.lines()) + cyclesPerLineAwaited*source.lines()
	}
	return cycles
}

// fetchPrices weighs the divisions of a source's words.
type fetchPrices struct {
	row
	source             side
	lines              float64
	groupSize, toBytes int64
}

func (b Box) fetchPrices(r row, source image, groupSize int64) fetchPrices {
	return fetchPrices{r, source.side, source.lines(), groupSize, b.dst.bytes}
}

func (p fetchPrices) cycles(edges []edge, toBeat float64) float64 {
	items, moves := totals(edges)
	warps, rounds := ints.CeilDiv(items, warpSize), moves/p.word
	lanes, words := float64(warps*moves), float64(warps*rounds)
	cycles := cyclesPerMetLane*lanes + cyclesPerFetch*words + cyclesPerIdleFetch*float64(max(0, p.groupSize/warpSize-warps)*rounds)
	if computes := !p.source.isSecond; computes {
		cycles += cyclesPerLookup * float64(warps*extraLookups(edges))
	}
	if p.shifts(edges) {
		cycles += cyclesPerShiftedLane * lanes
	}
	cycles += cyclesPerLineAwaited * (p.lines + rowsResumed(edges))
	// A load touches at least one line, and together they touch all.
	if least := cycles + cyclesPerLineLoaded*max(words, p.lines); least >= toBeat {
		return least
	}
	var lines, conflicts float64
	for sample := range int64(sampledWarps) {
		l, c := p.firstLoad(edges, sampledWarp(sample, items))
		lines, conflicts = lines+float64(l)/sampledWarps, conflicts+float64(c)/sampledWarps
	}
	return cycles + cyclesPerLineLoaded*max(lines*words, p.lines) + cyclesPerMetConflict*p.source.accesses()*conflicts*lanes
}

// rowsResumed counts the times that a round takes up a row where another left off.
func rowsResumed(edges []edge) float64 {
	count := int64(1)
	for _, e := range edges {
		if !e.isRow {
			count *= e.size
		} else if !e.isInWord {
			count *= e.rounds() - 1
		}
	}
	return float64(count)
}

// firstLoad counts the cache lines that a warp's first words lie in, and the cycles for which a lane of each meets others in banks.
func (p fetchPrices) firstLoad(edges []edge, w warp) (lines, conflicts int) {
	var seen [warpSize]int64
	var use bankUse
	// Boxes start anywhere in a line.
	start, lane := (w.start*37+w.start/2)*p.alignment, w.start%p.word
	for item := w.first; item < w.end; item++ {
		from := start + firstMove(edges, item, readAt)
		if line := from * p.source.bytes / CacheLineBytes; !slices.Contains(seen[:lines], line) {
			seen[lines] = line
			lines++
		}
		early := (from%p.word + lane) & p.word
		use.add((w.start + firstMove(edges, item, writtenAt) + (p.word+lane-early)*p.to) * p.toBytes)
	}
	return lines, use.conflicts
}
