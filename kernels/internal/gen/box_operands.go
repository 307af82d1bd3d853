package gen

import (
	"fmt"

	"gputop/kernels/op"
)

func (b Box) operandsVaryIn(joined int) bool {
	for _, t := range b.operands {
		for dim, extent := range t.Shape.Extent() {
			if extent > 1 && b.parts[dim].dim == joined {
				return true
			}
		}
	}
	return false
}

// Moves names positions by box and move: those are its row and col. A work-item's moves lie constant
// distances apart, so a broadcast operand is found without dividing, and read once for all that share it.
type Moves struct{ box Box }

// Moves needs DefineBox's macros.
func (b Box) Moves() Moves { return Moves{b} }

func (Moves) accessTo(_ op.Tensor, lanes int64) access {
	if lanes > 1 {
		return gathered
	}
	return repeated
}

func (Moves) gatheringOf(op.Tensor, int64) (gathering, bool) { return gathering{}, false }

// Offset is the expression, in row and col, for the element of t that broadcasts there.
func (m Moves) Offset(t op.Tensor) string {
	var parts []string
	for joined, joinedExtent := range m.box.extent {
		place := fmt.Sprintf("SRC_MOVE_PLACE%d(row, THIS_ITEM, (uint)(col))", joined)
		var terms []term
		for dim, extent := range t.Shape.Extent() {
			part, axes := m.box.parts[dim], axesOf(t, dim)
			if extent == 1 || part.dim != joined {
				continue
			}
			if len(axes) == 1 {
				terms = append(terms, term{place, part.step, extent, axes[0].Stride})
				continue
			}
			for _, axis := range axes {
				parts = append(parts, term{term{place, part.step, extent, 1}.text(joinedExtent), axis.Step, axis.Size, axis.Stride}.text(extent))
			}
		}
		for _, t := range merge(terms) {
			parts = append(parts, t.text(joinedExtent))
		}
	}
	return sum(parts)
}
