package gen

import (
	"cmp"
	"slices"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// image is a copy in local memory of a box's runs in one tensor. Each run starts as far into a
// vector as it does in the tensor, so aligned vectors move between the two as they are.
type image struct {
	// The tensor lies in lines, and a box takes run elements of each of runs lines. All but the halo is its own.
	line, run, own, runs int64
	alignment, elements  int64
	// vectors is the most that the kernel looks at in a run.
	vectors int64
	// period is the number of runs after which their places repeat, shifted.
	period int64

	// axes has the tensor's, and pitches their strides in the image. The first inRun make a line.
	axes    []op.Axis
	pitches []int64
	inRun   int
}

func (b Box) images() (source, dst image) {
	if dst = b.imageOf(b.dst); b.fringe > 0 {
		source = b.fringedSource(dst)
	} else {
		source = b.imageOf(b.source)
	}
	// Writes are counted from a sector's start, so that a warp's seldom straddle one.
	dst.vectors = ints.RoundUp(dst.own, b.sector) / b.lanes
	return source, dst
}

// fringedSource counts through the runs in the destination's order, so that those past the fringe come last.
func (b Box) fringedSource(dst image) image {
	inLine := func(axis op.Axis) int {
		return slices.IndexFunc(b.dst[:dst.inRun], func(a op.Axis) bool { return a.Dim == axis.Dim })
	}
	axes := slices.Clone(b.source)
	slices.SortStableFunc(axes, func(x, y op.Axis) int { return cmp.Compare(inLine(x), inLine(y)) })
	m, row, cut := b.imageOf(axes), b.dst[dst.inRun-2], b.dst[dst.inRun-1]
	m.runs -= m.period / row.Size * (row.Size - b.fringe)
	m.elements = ints.RoundUp(b.own(cut)*m.pitchAt(cut.Dim, 1)+b.fringe*m.pitchAt(row.Dim, 1), b.lanes)
	return m
}

func (b Box) imageOf(axes []op.Axis) image {
	m := image{runs: 1, period: 1, alignment: b.alignment(axes), axes: axes, pitches: make([]int64, len(axes)), inRun: b.cut(axes) + 1}
	cut := axes[m.inRun-1]
	m.line, m.run, m.own = cut.Size*cut.Stride, b.along(cut)*cut.Stride, b.own(cut)*cut.Stride
	if b.fringe > 0 && b.halo[cut.Dim] > 0 {
		m.run = m.own + b.fringe*axes[m.inRun-2].Stride
	}
	m.vectors = ints.CeilDiv(m.run+max(0, b.lanes-m.alignment), b.lanes)
	m.elements = m.vectors * b.lanes
	for i, axis := range axes {
		if along := b.along(axis); i < m.inRun {
			m.pitches[i] = axis.Stride
		} else if along > 1 {
			pitch := m.elements + (axis.Stride-m.elements)&(b.lanes-1)
			if pitch%(2*b.lanes) == 0 {
				pitch += b.lanes // An odd number of vectors spreads the runs over the banks.
			}
			m.pitches[i], m.elements, m.period, m.runs = pitch, pitch*along, m.runs, m.runs*along
		}
	}
	m.elements = ints.RoundUp(m.elements, b.lanes)
	return m
}

// pitchAt is the image's stride for a step in a dimension.
func (m image) pitchAt(dim int, step int64) int64 {
	i := slices.IndexFunc(m.axes, func(axis op.Axis) bool { return axis.Dim == dim && step < axis.Step*axis.Size })
	return m.pitches[i] * (step / m.axes[i].Step)
}

// slotOf needs a point in dimensions that have no blocks.
func (m image) slotOf(point op.Point) (slot int64) {
	for i, axis := range m.axes {
		slot += point[axis.Dim] * m.pitches[i]
	}
	return slot
}

// busyItems is how many work-items take a vector in each pass. Where few are left idle, a pass takes
// whole periods or whole runs, so that the compiler can work out most of an item's addresses once.
func (m image) busyItems(groupSize int64) int64 {
	for _, unit := range []int64{m.period * m.vectors, m.vectors} {
		if m.runs > 1 && groupSize%unit <= groupSize/8 {
			return groupSize - groupSize%unit
		}
	}
	return groupSize
}

func (m image) passes(groupSize int64) int64 {
	return ints.CeilDiv(m.runs*m.vectors, m.busyItems(groupSize))
}
