package kernels

import (
	"slices"
	"sync"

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
	// mostElementsEach keeps a small group's unrolled moves quick to compile.
	mostElementsEach = 256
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
	if j.onCPU() || j.out.Stored() < fewestBoxed {
		return low, "pays only for large tensors on a GPU"
	}
	lead, boxed := j.findRearranged()
	sheets, tiled, isTransposed := j.findTransposition()
	if boxed == [2]bool{} || gen.Streams(lead, j.out, j.vectorLanes()) || isTransposed && tiled == boxed && j.fillsTiles(sheets, lead) {
		return low, "is not needed where the layouts meet in whole vectors"
	}
	return high, "rearranges odd sizes and small blocks in local memory"
}

// boxing is what goes through a kernel's boxes.
type boxing struct {
	elementwiseJob
	lead  op.Tensor
	boxed [2]bool
}

// computesFirst reports whether the result needs nothing but two boxed sources, and so can travel in their place.
func (b boxing) computesFirst() bool {
	return b.boxed == [2]bool{true, true} && len(b.tensorsAndOperands()) == 3 && b.out.Type.Size() <= widestElement(b.sources...)
}

// imageTypes lists what travels through local memory.
func (b boxing) imageTypes() (types []op.Type) {
	if b.computesFirst() {
		return []op.Type{b.out.Type}
	}
	for i, through := range b.boxed {
		if through {
			types = append(types, b.sources[i].Type)
		}
	}
	return types
}

func (b boxing) bestBox(lanes, localBytes, groupSize int64) gen.Box {
	job := gen.BoxJob{GroupSize: groupSize, ComputeUnits: b.device.ComputeUnits, DstBytes: b.out.Type.Size(), ComputesFirst: b.computesFirst()}
	job.ComputesLast = !job.ComputesFirst && !b.onlyCopies()
	for i, through := range b.boxed {
		if through {
			job.Sources, job.SourceBytes = job.Sources+1, job.SourceBytes+b.sources[i].Type.Size()
		}
	}
	moved, positionBytes := b.lead, int64(0)
	for _, moved.Type = range b.imageTypes() {
		positionBytes += moved.Type.Size()
	}
	job.Elements = min((localBytes-driverLocalBytes)/positionBytes, groupSize*mostElementsEach)
	return gen.NewBox(moved, b.out, lanes).Best(job)
}

func (j elementwiseJob) planBoxes() {
	b := boxing{elementwiseJob: j}
	b.lead, b.boxed = j.findRearranged()
	usual := j.vectorLanes()
	offered := slices.DeleteFunc([]int64{1, 2, 4, 8, 16, 24, 32, boxLocalKiB, 48}, func(kib int64) bool { return kib<<10 > j.device.LocalBytes })
	localKiB := j.tunable("BOX_LOCAL_KIB", min(boxLocalKiB, j.device.LocalBytes>>10), offered...)
	vectorsEach := ints.CeilPowerOfTwo(ints.CeilDiv(j.out.Stored(), usual*j.device.ComputeUnits))
	groupSize := j.tunable("BOX_GROUP_SIZE", j.groupSize(min(boxGroupSize, max(vectorsEach, 2*fewestVectors))), powersOfTwo(j.device.MaxGroupSize)...)

	usualBox, lanes := sync.OnceValue(func() gen.Box { return b.bestBox(usual, localKiB<<10, groupSize) }), usual
	// Where addresses take more of the time than usual, wider vectors of bytes need fewer.
	if widestElement(j.streamed()...) == 1 && len(j.stage.Steps) == 0 && (b.computesFirst() || usualBox().IsTangled()) {
		lanes *= 2
	}
	k, lanes := j.newKernel(lanes)
	var box gen.Box
	if lanes == usual {
		box = usualBox()
	} else {
		box = b.bestBox(lanes, localKiB<<10, groupSize)
	}
	for i, through := range b.boxed {
		if through {
			k.RunLoader(sourceNames[i], j.sources[i])
		}
	}
	for n, held := range b.imageTypes() {
		k.DefineImageType(n, held)
	}
	k.DefineBox(box, groupSize)
	k.Define(gen.FromLayout, "SRC_ELEMENTS", b.lead.Stored())
	k.Define(gen.FromVariant, "COMPUTES_FIRST", b.computesFirst())
	k.Define(gen.FromVariant, "BOX_LOCAL_KIB", localKiB)
	k.Define(gen.FromVariant, "BOX_GROUP_SIZE", groupSize)
	j.launch.Grid = device.Grid{Groups: box.Count(), GroupSize: groupSize}
	j.finish(k, gen.Flat(j.out), b.boxed, "rearrange.cl")
}
