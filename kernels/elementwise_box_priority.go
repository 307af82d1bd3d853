package kernels

import (
	"slices"

	"gputop/kernels/internal/gen"
	"gputop/kernels/op"
)

const (
	// fewestBoxed is the size below which a launch takes longer than any way of moving the elements.
	fewestBoxed = 1 << 15
	// Whole sectors may be read in any order from a tensor that fits the cache, but not from memory.
	fewestBoxedInSectors = 1 << 23
)

// How a walk through the destination would have to read a source, from best to worst.
const (
	inStep = iota
	inSectors
	inPieces
)

func (j elementwiseJob) reading(source op.Tensor) int {
	switch {
	case j.isBroadcast(source) || slices.Equal(source.Axes, j.out.Axes):
		return inStep
	case gen.Streams(source, j.out, j.vectorLanes()):
		return inSectors
	}
	return inPieces
}

// findRearranged says which sources go through boxes, if boxes are used. Even one that a walk reads in whole
// sectors does, since a box may want only one of each of its cache lines.
func (j elementwiseJob) findRearranged() (boxed [2]bool) {
	for i, source := range j.valueSources() {
		boxed[i] = j.reading(source) != inStep
	}
	return boxed
}

// worstReading is that of the sources which do not go through tiles.
func (j elementwiseJob) worstReading(tiled [2]bool) (worst int) {
	for i, source := range j.valueSources() {
		if !tiled[i] {
			worst = max(worst, j.reading(source))
		}
	}
	return worst
}

func (j elementwiseJob) boxedRefusal() string {
	if j.findRearranged() == [2]bool{} || j.out.Shape.Elements() == 1 {
		return "needs a full-size source in another layout than the destination's"
	}
	return j.oddBlockRefusal()
}

func (j elementwiseJob) boxedPriority() (int, string) {
	const low, high = 10, 70
	if j.onCPU() || j.out.Stored() < fewestBoxed {
		return low, "pays only for large tensors on a GPU"
	}
	sheets, tiled, isTransposed := j.findTransposition()
	if !isTransposed || !j.fillsTiles(sheets, j.sources[slices.Index(tiled[:], true)]) {
		tiled = [2]bool{}
	}
	switch worst := j.worstReading(tiled); {
	case worst == inPieces:
		return high, "rearranges odd sizes and small blocks in local memory"
	case worst == inSectors && j.out.Stored() >= fewestBoxedInSectors:
		return high, "reads a large tensor in long runs"
	}
	return low, "is not needed where the layouts meet in whole vectors"
}
