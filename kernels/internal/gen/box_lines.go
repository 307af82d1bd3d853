package gen

import (
	"slices"

	"gputop/kernels/op"
)

// lines is the flat space of a kernel whose vectors never leave a line of the destination. An operand that
// runs along whole lines then needs no gathering, even if their length is odd.
type lines struct {
	Space
	length int64
}

// Lines addresses the operands of a box that computes on vectors of dst.
func (b Box) Lines(dst op.Tensor) Addressing { return lines{Flat(dst), b.imageOf(b.dst).line} }

func (l lines) accessTo(t op.Tensor, lanes int64) access {
	found := l.indexOf(t)
	if mode := l.Space.accessTo(t, lanes); mode != gathered || len(found.irregular) > 0 {
		return mode
	}
	varying := slices.DeleteFunc(found.terms, func(t term) bool { return t.divisor%l.length == 0 })
	if len(varying) == 0 {
		return repeated
	}
	if run := varying[0]; run.divisor == 1 && run.stride == 1 && run.size%l.length == 0 {
		return skewed
	}
	return gathered
}

// gatheringOf lets most warps skip the gathering of an operand with a long period. A box's writes are behind
// branches anyway, whereas one would hold a stream's loads back.
func (l lines) gatheringOf(t op.Tensor, lanes int64) (g gathering, worthwhile bool) {
	g, worthwhile = l.Space.gatheringOf(t, lanes)
	g.mostlyWhole = g.step == 1 && !g.clamped && g.period >= 2*warpSize*lanes
	return g, worthwhile
}
