package gen

import "slices"

const (
	// quad is the number of bytes that a move can write as one word.
	quad = 4
	// Narrower vectors are not made of words, and shorter runs do not spread a warp over the banks.
	fewestQuadLanes, shortestQuadRun = 8, 32
)

// couldMoveQuads reports whether the destination's image holds bytes, in runs that have one stride in every source's.
func (b Box) couldMoveQuads() bool {
	for dim, extent := range b.extent {
		if b.covered(dim) > extent {
			return false
		}
	}
	holdsBytes := b.dst.bytes == 1
	if b.computing.OnVectors() {
		holdsBytes = !slices.ContainsFunc(b.sources, func(s side) bool { return s.imageBytes > 1 })
	}
	return holdsBytes && b.lanes >= fewestQuadLanes && b.cut(b.dst.axes) == 0 && b.block(b.dst.axes[0].Dim) == 1
}

// MovesQuads reports whether four neighbours are written at once. A byte costs local memory as much as a word.
func (b Box) MovesQuads() bool {
	run := b.moved(b.dst.axes[0].Dim)
	return run%quad == 0 && run >= shortestQuadRun && b.couldMoveQuads()
}

// splitQuads takes the neighbours that one work-item must move out of a run's edge.
func splitQuads(run edge) (within, across edge) {
	within, across = run, run
	within.size, within.isQuad = quad, true
	across.step, across.size, across.from, across.to = quad, run.size/quad, run.from*quad, quad
	return within, across
}
