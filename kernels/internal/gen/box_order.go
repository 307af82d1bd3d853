package gen

import (
	"math"
	"slices"

	"gputop/kernels/op"
)

// Neighbouring boxes share sectors, which the cache serves if they run close together. These
// are the cycles that a run costs where it does not, fitted with those in box_cost.go.
const (
	cyclesToReadAgain, cyclesToResume     = 11, 8.4
	cyclesToFinishRun, cyclesToFinishLine = 61, 43
	// A halo is read by two boxes.
	cyclesPerHaloByte = 0.15
	// halfLifeBytes of traffic push half of those sectors out of the cache.
	halfLifeBytes = 24e6
)

// MostCachedBytes is the size from which a broadcast tensor starts to leave the cache before it is read again.
const MostCachedBytes = 2 << 20

// reuse is a dimension along which boxes read the same part of large operands, which take bytes for each element.
type reuse struct {
	dim   int
	bytes int64
}

func (b Box) findReuse(dst op.Tensor, operands []op.Tensor) reuse {
	r := reuse{dim: dst.Axes[0].Dim}
	for _, t := range operands {
		if t.Bytes() > MostCachedBytes && t.Shape.Extent()[r.dim] == 1 && b.extent[r.dim] > 1 {
			r.bytes += t.Type.Size()
		}
	}
	return r
}

// mostContending bounds the orders that are tried.
const mostContending = 4

// neighbours is what a box shares with the others, in one tensor.
type neighbours struct {
	// cut is the dimension in which runs end, and next the one in which lines follow each other.
	cut, next int
	// Of a line's ends, acrossNext meet a neighbour in next, and the others the last box in cut.
	acrossNext float64
	// The cycles of a box's run ends and line ends if the cache misses.
	runEnds, lineEnds float64
}

func (b Box) neighboursIn(m image, perRunEnd, perLineEnd float64) neighbours {
	n := neighbours{cut: m.axes[m.inRun-1].Dim}
	if m.inRun < len(m.axes) {
		n.next, n.acrossNext = m.axes[m.inRun].Dim, 1/float64(b.own(m.axes[m.inRun]))
	}
	lineEnds := float64(m.runs) / float64(b.countInSlab(n.cut))
	runEnds := float64(m.runs) - lineEnds
	n.runEnds, n.lineEnds = perRunEnd*runEnds, perLineEnd*lineEnds
	return n
}

// ordered gives the box the order of dimensions in which the cache misses least, and what the misses cost.
func (b Box) ordered(sources []image, dst image) (Box, float64) {
	all := append([]image{dst}, sources...)
	b.slab = b.findSlab(all)
	sides := []neighbours{b.neighboursIn(dst, cyclesToFinishRun, cyclesToFinishLine)}
	if dst.alignment >= b.sector {
		sides[0] = b.neighboursIn(dst, cyclesToResume, cyclesToResume)
	} else if dst.run > dst.own {
		haloBytes := float64((dst.run - dst.own) * b.sourceBytes())
		sides[0] = b.neighboursIn(dst, cyclesToResume+cyclesPerHaloByte*haloBytes, cyclesToFinishLine)
	}
	for _, source := range sources {
		reads := float64(source.tensors)
		sides = append(sides, b.neighboursIn(source, reads*cyclesToReadAgain, reads*cyclesToReadAgain))
	}
	dims, contending := b.usualOrder(all, dst)
	traffic, least := b.traffic(), math.Inf(1)
	rereading := traffic * float64(b.reuse.bytes) / float64(b.sourceBytes()+b.dst.bytes) / bytesPerCycle
	missed := func(boxes int64) float64 {
		halfLives := traffic * float64(boxes) / halfLifeBytes
		return 1 - 1/(1+halfLives*halfLives)
	}
	permute(dims[:contending], func() {
		apart, cycles := b.apartIn(dims), 0.0
		for _, n := range sides {
			cycles += n.runEnds * missed(apart[n.cut])
			cycles += n.lineEnds * (n.acrossNext*missed(apart[n.next]) + (1-n.acrossNext)*missed(apart[n.cut]*b.countInSlab(n.cut)))
		}
		cycles += missed(apart[b.reuse.dim]) * rereading
		if cycles < least {
			least, b.order = cycles, slices.Clone(dims)
		}
	})
	return b, least
}

// usualOrder lists the dimensions that have several boxes. The first few are those in which neighbours share
// something: an operand, or sectors where runs end, and then lines.
func (b Box) usualOrder(all []image, dst image) (dims []int, contending int) {
	add := func(axes []op.Axis) {
		for _, axis := range axes {
			if b.countAlong(axis.Dim) > 1 && !slices.Contains(dims, axis.Dim) {
				dims = append(dims, axis.Dim)
			}
		}
	}
	if b.reuse.bytes > 0 {
		add([]op.Axis{{Dim: b.reuse.dim}})
	}
	for more := range 2 {
		for _, m := range all {
			add(m.axes[m.inRun-1 : min(m.inRun+more, len(m.axes))])
		}
	}
	contending = min(len(dims), mostContending)
	add(dst.axes)
	return dims, contending
}

// permute visits each order of dims in place, starting with the one that they have.
func permute(dims []int, visit func()) {
	if len(dims) <= 1 {
		visit()
		return
	}
	for i := range dims {
		dims[0], dims[i] = dims[i], dims[0]
		permute(dims[1:], visit)
		dims[0], dims[i] = dims[i], dims[0]
	}
}
