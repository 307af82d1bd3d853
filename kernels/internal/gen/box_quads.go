package gen

import (
	"slices"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

const (
	// quad is the number of bytes that a move can write as one word.
	quad = 4
	// Narrower vectors are not made of words, and shorter runs do not spread a warp over the banks.
	fewestQuadLanes, shortestQuadRun = 8, 32
)

// MovesQuads reports whether four neighbours are written at once. A byte costs local memory as much as a word.
func (b Box) MovesQuads() bool {
	run := b.moved(b.dst.axes[0].Dim)
	return b.hasAlignedQuads() || run%quad == 0 && run >= shortestQuadRun && b.couldShiftQuads()
}

func (b Box) carriesBytes() bool {
	if b.computing.OnVectors() {
		return b.lanes >= fewestQuadLanes && b.dstLanes >= quad && !slices.ContainsFunc(b.sources, func(s side) bool { return s.imageBytes > 1 })
	}
	return !b.computing.Meets() && b.lanes >= fewestQuadLanes && b.dst.bytes == 1
}

// couldShiftQuads reports whether the destination's runs, which may start at any byte, have one stride in every source.
func (b Box) couldShiftQuads() bool {
	return !b.hasPadding() && b.carriesBytes() && b.cut(b.dst.axes) == 0 && b.block(b.dst.axes[0].Dim) == 1
}

// hasAlignedQuads reports whether each word of the destination's image holds four neighbours with one stride in every
// source. They may be padding, which a computation on vectors clears.
func (b Box) hasAlignedQuads() bool {
	inner := b.dst.axes[0]
	hasPairs := func(s side) bool {
		return slices.ContainsFunc(s.axes, func(axis op.Axis) bool { return axis.Dim == inner.Dim && axis.Step == 2 })
	}
	return b.computing.OnVectors() && b.carriesBytes() && b.moved(inner.Dim) >= quad &&
		ints.Alignment(quad, inner.Size, b.size[inner.Dim], b.halo[inner.Dim]) == quad && !slices.ContainsFunc(b.sources, hasPairs)
}

// readsQuads reports whether they are one word of a source's image too.
func (b Box) readsQuads(source side) bool {
	return source.axes[0].Dim == b.dst.axes[0].Dim && source.axes[0].Size%quad == 0 && b.hasAlignedQuads()
}

// splitQuads takes the neighbours that one work-item must move out of a run's edge.
func splitQuads(run edge) (within, across edge) {
	within, across = run, run
	within.size, within.isInWord = quad, true
	across.step, across.size, across.from, across.to = quad, ints.CeilDiv(run.size, quad), run.from*quad, quad
	return within, across
}
