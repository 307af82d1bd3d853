package gen

import (
	"cmp"
	"fmt"
	"strings"

	"gputop/kernels/op"
)

// DefineBox tells rearrange.cl where a box's runs lie, in each tensor and in its image, and how
// the work-items move the elements between the images.
func (k *Kernel) DefineBox(b Box, groupSize int64) {
	sources, dst := b.images()
	k.Define(FromVariant, "THIS_ITEM", "((uint)get_local_id(0) % BOX_GROUP_SIZE)")
	k.Define(FromLayout, "THIS_BOX", b.number())
	k.Define(FromLayout, "MOVES_QUADS", b.MovesQuads())
	for i, source := range sources {
		name := []string{"SRC", "SECOND"}[i]
		k.defineImage(name, b, source, groupSize)
		if b.computing == Weaving {
			k.defineBundles(name, b, b.bundling(source.side, groupSize), dst)
			continue
		}
		k.Define(FromLayout, name+"_NEEDS_RUN(box, run)", b.needsRun(source))
		k.defineSeams(name, b, source)
		k.defineMoves(name, b, source, dst, groupSize)
	}
	k.defineImage("DST", b, dst, groupSize)
	k.Define(FromVariant, "WEAVES", b.computing == Weaving)
	if b.computing == Weaving {
		k.defineGaps(b, dst)
	}
	cut := dst.axes[dst.inRun-1]
	k.Define(FromVariant, "NVECT", b.lanes)
	k.Define(FromVariant, "DST_NVECT", b.dstLanes)
	k.Define(FromLayout, "DST_SECTOR", b.sector)
	k.Define(FromLayout, "DST_OWN", dst.own)
	k.Define(FromLayout, "DST_LINE", dst.line)
	k.Define(FromLayout, "DST_LINE_BEFORE(box)", "("+b.cornerOn(cut, cut.Stride)+")")
	var inside []string
	for i, axis := range dst.axes {
		if i >= dst.inRun && axis.Size%b.along(axis) != 0 {
			inside = append(inside, fmt.Sprintf("%s + %s < %d", b.cornerOn(axis, 1), b.runOn(dst, i, 1), axis.Size))
		}
	}
	k.Define(FromLayout, "DST_HAS_RUN(box, run)", allOf(inside))
	var unpadded []string
	for dim, extent := range b.extent {
		if b.isPadded(dim) {
			unpadded = append(unpadded, fmt.Sprintf("%s + %d <= %d", b.corner(dim), b.size[dim]+b.halo[dim], extent))
		}
	}
	k.Define(FromLayout, "DST_IS_PADDED", b.hasPadding())
	k.Define(FromLayout, "DST_HAS_PADDING(box)", "(!"+allOf(unpadded)+")")
}

// needsRun leaves out a source's runs that lie past its edge, where the destination's padding makes them many.
func (b Box) needsRun(source image) string {
	var inside []string
	for i, axis := range source.axes {
		stored := source.covered(axis.Dim)
		if i >= source.inRun && axis.Step*axis.Size == stored && b.countAlong(axis.Dim)*b.moved(axis.Dim) > stored+stored/32 && b.covered(axis.Dim) > stored {
			inside = append(inside, fmt.Sprintf("%s / %d + %s < %d", b.corner(axis.Dim), axis.Step, b.runOn(source, i, 1), axis.Size))
		}
	}
	return allOf(inside)
}

func allOf(conditions []string) string {
	return "(" + cmp.Or(strings.Join(conditions, " && "), "1") + ")"
}

func (k *Kernel) defineImage(name string, b Box, m image, groupSize int64) {
	var corner, inTensor, inImage []string
	for i, axis := range m.axes {
		if b.own(axis) < axis.Size && b.countAlong(axis.Dim) > 1 {
			corner = append(corner, b.cornerOn(axis, axis.Stride))
		}
		if i >= m.inRun && b.along(axis) > 1 {
			inTensor = append(inTensor, b.runOn(m, i, axis.Stride))
			inImage = append(inImage, b.runOn(m, i, m.pitches[i]))
		}
	}
	for _, s := range m.seams {
		corner = append(corner, s.jumps(fmt.Sprintf("(%s) / %d", b.corner(b.dst.axes[0].Dim), s.every)))
	}
	k.Define(FromLayout, name+"_BOX_AT(box)", sum(corner))
	k.Define(FromLayout, name+"_ALIGNMENT", m.alignment)
	k.Define(FromLayout, name+"_RUNS", m.runs)
	k.Define(FromLayout, name+"_RUN", m.run)
	k.Define(FromLayout, name+"_RUN_VECTORS", m.vectors)
	k.Define(FromLayout, name+"_RUN_AT(run)", sum(inTensor))
	k.Define(FromLayout, name+"_RUN_SLOT(run)", sum(inImage))
	k.Define(FromLayout, name+"_PERIOD", m.period)
	k.Define(FromLayout, name+"_IMAGE_VECTORS", m.elements/b.lanes)
	k.Define(FromLayout, name+"_BUSY_ITEMS", m.busyItems(groupSize))
}

// cornerOn is where the box starts on an axis, times a stride.
func (b Box) cornerOn(axis op.Axis, stride int64) string {
	return term{b.corner(axis.Dim), axis.Step, axis.Size, stride}.text(b.covered(axis.Dim))
}

// runOn is a run's place in the box on the image's axis i, times a stride.
func (b Box) runOn(m image, i int, stride int64) string {
	divisor := int64(1)
	for _, inner := range m.axes[m.inRun:i] {
		divisor *= b.along(inner)
	}
	return term{"run", divisor, b.along(m.axes[i]), stride}.text(m.runs)
}
