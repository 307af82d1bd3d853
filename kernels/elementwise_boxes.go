package kernels

import (
	"slices"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

const (
	// fewestBoxed is the size below which a launch takes longer than any way of moving the elements.
	fewestBoxed = 1 << 15
	// Four groups of 512 with 40 KiB each fill an H100's multiprocessor, and leave it the cache that
	// its loads wait in. More groups or more local memory cost up to a quarter of the bandwidth.
	boxGroupSize, boxLocalKiB = 512, 40
	// driverLocalBytes is room for what a driver adds to a kernel's local memory.
	driverLocalBytes = 64
)

// findRearranged says which sources go through boxes. One in another layout than the destination's
// leads, by preference one that streams badly, and a second follows if it is laid out alike.
func (j elementwiseJob) findRearranged() (lead op.Tensor, boxed [2]bool) {
	sources := j.sources[:min(2, len(j.sources))]
	differs := func(t op.Tensor) bool { return !j.isBroadcast(t) && !slices.Equal(t.Axes, j.out.Axes) }
	first := slices.IndexFunc(sources, func(t op.Tensor) bool { return differs(t) && !gen.Streams(t, j.out, j.vectorLanes()) })
	if first < 0 {
		first = slices.IndexFunc(sources, differs)
	}
	for i, source := range sources {
		if boxed[i] = first >= 0 && differs(source) && slices.Equal(source.Axes, sources[first].Axes); boxed[i] {
			lead = sources[first]
		}
	}
	return lead, boxed
}

func (j elementwiseJob) boxedRefusal() string {
	if _, boxed := j.findRearranged(); boxed == [2]bool{} || j.out.Shape.Elements() == 1 {
		return "needs a full-size source in another layout than the destination's"
	}
	return j.oddBlockRefusal()
}

func (j elementwiseJob) boxedPriority() (int, string) {
	const low, high = 10, 70
	lead, boxed := j.findRearranged()
	sheets, tiled, isTransposed := j.findTransposition()
	switch {
	case j.onCPU() || j.out.Stored() < fewestBoxed:
		return low, "pays only for large tensors on a GPU"
	case boxed == [2]bool{} || gen.Streams(lead, j.out, j.vectorLanes()) || isTransposed && tiled == boxed && j.fillsTiles(sheets, lead):
		return low, "is not needed where the layouts meet in whole vectors"
	}
	return high, "rearranges odd sizes and small blocks in local memory"
}

// defineImages returns the type that the moves are planned for, and the local memory that one position takes.
func (j elementwiseJob) defineImages(k *gen.Kernel, boxed [2]bool) (moved op.Type, bytes int64) {
	paired := boxed == [2]bool{true, true} && widestElement(j.sources[:2]...) == 1
	k.Define(gen.FromVariant, "PAIRED", paired)
	for i, through := range boxed {
		if !through {
			continue
		}
		k.RunLoader(sourceNames[i], j.sources[i])
		moved, bytes = j.sources[i].Type, bytes+j.sources[i].Type.Size()
		if paired {
			moved = op.U16
		}
		k.DefineImageType(i, moved)
	}
	return moved, bytes
}

func (j elementwiseJob) planBoxes() {
	lead, boxed := j.findRearranged()
	lanes, sources := j.vectorLanes(), int64(1)
	if boxed == [2]bool{true, true} {
		// Two sources halve the box, which narrower vectors then fit more closely.
		lanes, sources = min(lanes, 4), 2
	}
	k, lanes := j.newKernel(lanes)
	var elementBytes int64
	lead.Type, elementBytes = j.defineImages(k, boxed)
	offered := slices.DeleteFunc([]int64{1, 2, 4, 8, 16, 24, 32, boxLocalKiB, 48}, func(kib int64) bool { return kib<<10 > j.device.LocalBytes })
	localKiB := j.tunable("BOX_LOCAL_KIB", min(boxLocalKiB, j.device.LocalBytes>>10), offered...)
	vectorsEach := ints.CeilDiv(j.out.Stored(), lanes*j.device.ComputeUnits)
	groupSize := j.tunable("BOX_GROUP_SIZE", j.groupSize(min(boxGroupSize, ints.CeilPowerOfTwo(max(vectorsEach, 2*fewestVectors)))), powersOfTwo(j.device.MaxGroupSize)...)
	box := gen.NewBox(lead, j.out, lanes).Best(gen.BoxJob{
		Elements: (localKiB<<10 - driverLocalBytes) / elementBytes, GroupSize: groupSize, ComputeUnits: j.device.ComputeUnits,
		Sources: sources, Computes: !j.onlyCopies(),
	})
	k.DefineBox(box, groupSize)
	k.Define(gen.FromLayout, "SRC_ELEMENTS", lead.Stored())
	k.Define(gen.FromVariant, "BOX_LOCAL_KIB", localKiB)
	k.Define(gen.FromVariant, "BOX_GROUP_SIZE", groupSize)
	j.launch.Grid = device.Grid{Groups: box.Count(), GroupSize: groupSize}
	j.finish(k, gen.Flat(j.out), boxed, "rearrange.cl")
}
