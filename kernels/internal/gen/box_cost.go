package gen

import (
	"math"

	"gputop/kernels/internal/ints"
)

// What a box costs a multiprocessor and the memory, in cycles. These were fitted to timed boxes of
// transposes and adds on an H100, with more weight on errors that would choose a slow one.
const (
	itemsPerPass = 512

	cyclesPerBox, cyclesPerLoad, cyclesToAddressRun = 580, 0.18, 0.9
	// A large operand is read in the destination's runs.
	cyclesPerOperandRun = 2
	// A multiprocessor fetches runs no faster, however short they are.
	leastCyclesPerSourceRun = 2.2
	// A pass takes longer if it must divide to find its runs, count seams or shift quads into place.
	cyclesPerIrregularPass, cyclesPerSeamInPass, cyclesPerShiftedPass = 31, 5, 68
	// Ragged ends take passes of their own.
	cyclesPerRaggedPass = 140
	// Computing on vectors takes this long for each lane in a pass.
	cyclesPerComputedLane = 16
	// exposedMoves is the share of the moves' time that other groups do not hide.
	exposedMoves = 0.59
	// A work-item that fetches more spills registers, or leaves a multiprocessor a group less.
	mostFetchedBytes, cyclesPerByteOverfetched = 64, 8
	// One that computes on the bytes that it fetches has room for more, and then spills badly.
	mostFetchedForQuads, mostFetchedForBytes = 96, 80

	// Loads wait in lines of the cache, which gives up a step to local memory for each that the images pass.
	wholeCacheBytes, cacheStepBytes      = 124 << 10, 32 << 10
	smallImagesBytes, imageStepBytes     = 32 << 10, 8 << 10
	cyclesPerCacheFull, freeShareOfCache = 400, 0.4
	roomyBytes, cyclesIfCramped          = 40 << 10, 275

	bytesPerCycle = 12.3
	// A run shares sectors with other boxes at the ends of a line, or without a halo at both its own.
	cyclesPerRaggedRead, cyclesPerRaggedEnd = 0.36, 5.5
	// Memory is read two sectors at a time, and the other may be gone when its box wants it.
	cyclesPerShortRead = 0.5
	// Runs cost more if they lie far apart.
	cyclesPerFarRead, cyclesPerFarWrite, cyclesPerFarRaggedEnd, farBytes = 0.2, 0.45, 1.5, 64 << 10
)

// StreamingCycles is how long each compute unit takes over its share of some bytes, at the memory's speed.
func StreamingCycles(bytes, computeUnits int64) float64 {
	return float64(bytes) / bytesPerCycle / float64(computeUnits)
}

// traffic counts the bytes that are an average box's own.
func (b Box) traffic() float64 {
	bytes := b.sourceBytes() + b.dst.bytes
	for dim := range b.size {
		bytes *= b.covered(dim)
	}
	return float64(bytes) / float64(b.Count())
}

// cost is a box's cycles in a multiprocessor, besides its moves, and in the memory.
type cost struct {
	vectors, fetching, memory float64
	// These weigh its moves, and what the order of the boxes loses in the cache.
	exposed, perMiss float64
}

// with adds the moves. The two sides overlap, but not wholly.
func (c cost) with(moves float64) float64 {
	working := max(c.vectors+c.exposed*moves, c.fetching)
	return math.Sqrt(math.Hypot(working*working, c.memory*c.memory))
}

func (b Box) costOf(sources []image, dst image, groupSize int64) cost {
	if b.computing == Weaving {
		return b.weavingCost(sources, dst, groupSize)
	}
	if b.computing == Meeting {
		return b.meetingCost(dst)
	}
	c := cost{vectors: b.passCycles(sources, dst, groupSize), memory: b.memoryCycles(sources, dst), exposed: exposedMoves, perMiss: 1}
	c.vectors += cyclesToAddressRun*float64(dst.runs) + b.cacheCycles(sources, dst)
	if b.computing == Last && b.reuse.bytes > 0 {
		c.vectors += cyclesPerOperandRun * float64(dst.runs)
	}
	for _, source := range sources {
		c.vectors += cyclesPerLoad * float64(source.tensors*source.runs*source.vectors)
		c.fetching += leastCyclesPerSourceRun * float64(source.tensors*source.runs)
	}
	return c
}

// passCycles is what the work-items do together.
func (b Box) passCycles(sources []image, dst image, groupSize int64) float64 {
	passes := func(m image, each int64) int64 {
		if m.period > 1 && m.busyItems(groupSize)%(m.period*m.vectors) != 0 {
			each += cyclesPerIrregularPass
		}
		return (each + cyclesPerSeamInPass*int64(len(m.seams))) * m.passes(groupSize)
	}
	var load, store, fetched int64
	ragged := float64(cyclesPerRaggedPass)
	switch b.computing {
	case First:
		load = cyclesPerComputedLane * b.lanes
	case Last:
		store = cyclesPerComputedLane * b.dstLanes
		ragged *= 1 + float64(b.dstLanes)/8
	}
	if dst.alignment < quad && b.MovesQuads() {
		store += cyclesPerShiftedPass
	}
	cycles := cyclesPerBox + passes(dst, store)
	for _, source := range sources {
		cycles += passes(source, load)
		fetched += source.passes(groupSize) * b.lanes * source.bytes
	}
	cycles += b.overfetchingCycles(b.perShare(fetched))
	if dst.alignment >= b.dstLanes {
		ragged = 0
	}
	ragged *= dst.raggedShare() * float64(ints.CeilDiv(dst.runs*b.dstLanes, groupSize))
	return (float64(cycles) + ragged) * float64(groupSize) / itemsPerPass
}

func (b Box) overfetchingCycles(bytes int64) int64 {
	switch {
	case b.computing == First && b.MovesQuads():
		return cyclesPerSpilledByte * max(0, bytes-mostFetchedForQuads)
	case b.computing == First && b.dst.bytes == 1:
		return cyclesPerSpilledByte * max(0, bytes-mostFetchedForBytes)
	}
	return cyclesPerByteOverfetched * max(0, bytes-mostFetchedBytes)
}

// sectorSplittingShare is the share of the runs that leave part of a sector for another box to write.
func (b Box) sectorSplittingShare(dst image) float64 {
	if dst.alignment >= b.sector {
		return 0
	}
	return dst.raggedShare()
}

// raggedShare is the share of the runs whose ends have no halo to finish their sectors.
func (m image) raggedShare() float64 {
	if m.run > m.own {
		return float64(m.own) / float64(m.line)
	}
	return 1
}

// lines counts the cache lines that a source's runs touch, on average.
func (m image) lines() float64 {
	each := m.bytes / m.tensors
	run, alignment := m.run*each, min(m.alignment*each, CacheLineBytes)
	if alignment >= SectorBytes && CacheLineBytes%run == 0 && m.line%m.run == 0 {
		alignment = run
	}
	return float64(m.tensors*m.runs) * (1 + float64(max(0, run-alignment))/CacheLineBytes)
}

func (b Box) cacheCycles(sources []image, dst image) float64 {
	local, lines := b.perShare(b.localBytes(sources, dst)), 0.0
	for _, source := range sources {
		lines += source.lines() / b.share
	}
	cacheBytes := wholeCacheBytes - cacheStepBytes*min(2, ints.CeilDiv(max(0, local-smallImagesBytes), imageStepBytes))
	cycles := cyclesPerCacheFull * max(0, lines*CacheLineBytes/float64(cacheBytes)-freeShareOfCache)
	if local > roomyBytes {
		cycles += cyclesIfCramped
	}
	return cycles * b.share
}

func (b Box) perShare(bytes int64) int64 { return int64(float64(bytes) / b.share) }

// memoryCycles leaves out what depends on the order of the boxes.
func (b Box) memoryCycles(sources []image, dst image) float64 {
	cycles := b.traffic() / bytesPerCycle
	for _, source := range sources {
		runs, each := float64(source.tensors*source.runs), source.bytes/source.tensors
		if source.alignment*each < SectorBytes {
			cycles += cyclesPerRaggedRead * runs
		}
		if source.run*each < 2*SectorBytes {
			cycles += cyclesPerShortRead * runs
		}
		if b.widestGap(source)*each > farBytes {
			cycles += cyclesPerFarRead * runs
		}
	}
	perRun, perEnd := 0.0, float64(cyclesPerRaggedEnd)
	if b.widestGap(dst)*b.dst.bytes > farBytes {
		perRun, perEnd = cyclesPerFarWrite, perEnd+cyclesPerFarRaggedEnd
	}
	perRun += perEnd * b.sectorSplittingShare(dst)
	return cycles + perRun*float64(dst.runs)
}
