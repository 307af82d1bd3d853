package gen

import (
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

	// pitches has the axes' strides in the image. The first inRun make a line.
	side
	pitches []int64
	inRun   int
}

func (b Box) images() (sources []image, dst image) {
	for _, source := range b.sources {
		m := b.imageOf(source)
		if b.computing.Meets() {
			m = m.unimaged()
		}
		sources = append(sources, m)
	}
	dst = b.imageOf(b.dst)
	if b.computing == Weaving {
		dst = b.woven(dst)
	}
	// Writes are counted from a sector's start, so that a warp's seldom straddle one.
	dst.vectors = ints.RoundUp(dst.own, b.sector) / b.dstLanes
	return sources, dst
}

// localBytes is what the images take together.
func (b Box) localBytes(sources []image, dst image) (bytes int64) {
	from, to := sources[0].elements*sources[0].imageBytes, dst.elements*dst.imageBytes
	if !b.InPlace() {
		return from + to
	}
	if !b.computing.OnVectors() {
		return max(from, to)
	}
	for _, source := range sources {
		bytes += max(source.elements, dst.elements) * source.imageBytes
	}
	return bytes
}

func (b Box) imageOf(s side) image {
	axes := s.axes
	m := image{side: s, runs: 1, period: 1, alignment: b.alignment(axes), pitches: make([]int64, len(axes)), inRun: b.cut(axes) + 1}
	cut := axes[m.inRun-1]
	m.line, m.run, m.own = cut.Size*cut.Stride, b.along(cut)*cut.Stride, b.own(cut)*cut.Stride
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
			for _, seam := range b.shifting(s, axis.Dim) {
				m.elements += ints.CeilDiv(along, seam.every) * seam.shift
			}
		}
	}
	m.elements = ints.RoundUp(m.elements, b.lanes)
	return m
}

// widestGap is the longest stride between an image's runs in their tensor.
func (b Box) widestGap(m image) (stride int64) {
	for _, axis := range m.axes[m.inRun:] {
		if b.along(axis) > 1 {
			stride = max(stride, axis.Stride)
		}
	}
	return stride
}

// pitchAt is the image's stride for a step in a dimension.
func (m image) pitchAt(dim int, step int64) int64 {
	i := slices.IndexFunc(m.axes, func(axis op.Axis) bool { return axis.Dim == dim && step < axis.Step*axis.Size })
	return m.pitches[i] * (step / m.axes[i].Step)
}

// slotOf finds a place in the box.
func (m image) slotOf(place op.Point) (slot int64) {
	for i, axis := range m.axes {
		slot += place[axis.Dim] / axis.Step % axis.Size * m.pitches[i]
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
