package gen

import (
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// grown lengthens the box's runs in one tensor to about run elements.
func (b Box) grown(axes []op.Axis, run int64) Box {
	for i, axis := range axes {
		if wanted := min(run/axis.Stride, axis.Size); wanted > b.own(axis) {
			b.size[axis.Dim] = max(b.size[axis.Dim], b.sizeNear(axis.Dim, wanted*axis.Step))
		}
		if b.cut(axes) == i {
			break
		}
	}
	return b
}

// sizeNear keeps boxes within blocks or on their edges, and shares a dimension out evenly.
func (b Box) sizeNear(dim int, wanted int64) int64 {
	block, covered := b.block(dim), b.covered(dim)
	if wanted < block {
		return ints.CeilPowerOfTwo(wanted)
	}
	share := max(wanted, covered)
	if pieces := (covered + wanted/2) / wanted; pieces > 1 {
		share = ints.CeilDiv(covered, pieces)
		// A round size keeps runs on sectors, and is taken where it wastes little.
		for unit := int64(SectorBytes); unit > block; unit /= 2 {
			if size := ints.RoundUp(share, unit); size <= share+share/8 && ints.RoundUp(covered, size) <= covered+covered/32 {
				return size
			}
		}
	}
	return ints.RoundUp(share, block)
}

// withHalo lets a box with short runs write each to the end of a sector. A sector that two
// boxes share can halve the bandwidth.
func (b Box) withHalo() Box {
	const longRunSectors = 64
	cut := b.dst.axes[b.cut(b.dst.axes)]
	size, block, covered := b.size[cut.Dim], b.block(cut.Dim), b.covered(cut.Dim)
	needed := max(0, b.sector-b.alignment(b.dst.axes))
	halo := ints.RoundUp(ints.CeilDiv(needed, cut.Stride)*cut.Step, block)
	if b.couldShiftQuads() && halo > 0 {
		halo = ints.RoundUp(size+halo, quad) - size
	}
	if size >= block && size+halo < covered && b.own(cut)*cut.Stride < longRunSectors*b.sector {
		b.halo[cut.Dim] = halo
	}
	return b
}
