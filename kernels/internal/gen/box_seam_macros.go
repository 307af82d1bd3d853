package gen

import (
	"fmt"

	"gputop/kernels/internal/ints"
)

// defineSeams says what the seams before a run add to its offset and to its slot.
func (k *Kernel) defineSeams(name string, b Box, m image) {
	var jumps, shifts []string
	for _, s := range m.seams {
		count := b.seamsBefore(s, b.runOn(m, m.find(b.dst.axes[0].Dim), 1))
		jumps, shifts = append(jumps, s.jumps(count)), append(shifts, s.shifts(count))
	}
	k.Define(FromLayout, name+"_SEAM_JUMPS(box, run)", sum(jumps))
	k.Define(FromLayout, name+"_SEAM_SHIFTS(box, run)", sum(shifts))
}

func (s seam) jumps(count string) string { return fmt.Sprintf("%s * (INDEX_T)%dL", count, s.jump) }

func (s seam) shifts(count string) string { return fmt.Sprintf("%s * %d", count, s.shift) }

// seamsBefore counts those between a box's start and a place in it.
func (b Box) seamsBefore(s seam, place string) string {
	dim := b.dst.axes[0].Dim
	intoRow := fmt.Sprintf("(uint)((%s) %% %d)", b.corner(dim), s.every)
	switch {
	case b.moved(dim) == 1:
		return "0"
	case b.moved(dim) <= s.every+1:
		return fmt.Sprintf("(uint)(%s >= %d - %s)", place, s.every, intoRow)
	}
	// A compiler cannot tell that the sum is small enough for a bare reciprocal to be exact.
	return fmt.Sprintf("mul_hi(%s + %s, %du)", intoRow, place, ints.CeilDiv(1<<32, s.every))
}
