package gen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// gathering finds the offsets of several neighbouring lanes from the first one's and the last one's.
// Dividing for every lane would hold 8-bit kernels below memory speed.
type gathering struct {
	// together lanes share the two offsets. Between multiples of period, offsets rise by step.
	together, period, step int64
	// clamped says that they stop rising where the destination's padding starts.
	clamped bool
}

func (s Space) gatheringOf(t op.Tensor, lanes int64) (g gathering, worthwhile bool) {
	found := s.indexOf(t)
	terms := slices.Clone(found.terms)
	for _, dim := range found.irregular {
		terms = append(terms, s.coordinateTerms(dim)...)
	}
	terms = slices.DeleteFunc(terms, func(t term) bool { return t.variable != "col" })
	if len(terms) == 0 || lanes != ints.FloorPowerOfTwo(lanes) {
		return g, false
	}
	inner := slices.MinFunc(terms, func(a, b term) int { return cmp.Compare(a.divisor, b.divisor) })
	g.period = inner.divisor
	if inner.divisor == 1 {
		g.period, g.step = inner.size, inner.stride
	}
	for _, dim := range found.irregular {
		if inner.divisor == 1 && slices.Contains(s.coordinateTerms(dim), inner) {
			axes := axesOf(t, dim)
			g.together, g.step, g.clamped = ints.Alignment(lanes, g.period), axes[0].Stride, true
			return g, len(axes) == 1 && g.together > 1
		}
	}
	g.together = min(lanes, ints.FloorPowerOfTwo(g.period))
	return g, g.together > 2 || g.together == 2 && g.period%2 == 0
}

// gatherer generates a loader of whole vectors, which leaves the others to FUNCTION_tail.
func (k *Kernel) gatherer(function, name string, t op.Tensor, g gathering) {
	dataType, offset := strings.ToUpper(name)+"_DATA_T", strings.ToUpper(name)+"_OFFSET_AT"
	k.Line(loaderHead, dataType, function)
	k.Line("  if (count != LANES) return %s_tail(data, row, col, count);", function)
	k.Line("  BY_LANE(%s) x;", dataType)
	k.Line("  UNROLL for (int lane = 0; lane < LANES; lane += %d) {", g.together)
	k.Line("    const INDEX_T first = %[1]s(row, col + lane), last = %[1]s(row, col + lane + %[2]d);", offset, g.together-1)
	value := fmt.Sprintf("data[first + i * %d]", g.step)
	inFirstPeriod := fmt.Sprintf("i < %[1]d - (col + lane) %% %[1]d", g.period)
	switch {
	case g.clamped:
		if g.step == 1 && g.together == k.lanes && k.isSkewed(contiguous, t) {
			k.Line("    if (PTX_ARCH) return LOAD_SKEWED(%s, %d, data + first, (int)(last - first + 1));", dataType, k.lanes*t.Type.Size())
		}
		value = fmt.Sprintf("data[min(first + i * %d, last)]", g.step)
	case g.period%g.together == 0:
	case g.step == 0:
		k.Line("    const %s early = data[first], late = data[last];", dataType)
		value = inFirstPeriod + " ? early : late"
	default:
		value = fmt.Sprintf("data[%s ? first + i * %d : last - (%d - i) * %[2]d]", inFirstPeriod, g.step, g.together-1)
	}
	k.Line("    UNROLL for (INDEX_T i = 0; i < %d; i++) x.lane[lane + i] = %s;", g.together, value)
	k.Line("  }")
	k.Line("  return x.all;")
	k.Line("}\n")
}
