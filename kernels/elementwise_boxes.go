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

// boxing is what goes through a kernel's boxes, and what does not.
type boxing struct {
	elementwiseJob
	lead          op.Tensor
	boxed         [2]bool
	carried, rest []op.Tensor
}

func (j elementwiseJob) newBoxing() boxing {
	b := boxing{elementwiseJob: j}
	b.lead, b.boxed = j.findRearranged()
	for i, source := range j.sources {
		if i < len(b.boxed) && b.boxed[i] {
			b.carried = append(b.carried, source)
		} else {
			b.rest = append(b.rest, source)
		}
	}
	for _, step := range j.stage.Steps {
		b.rest = append(b.rest, step.Operands...)
	}
	return b
}

// computesFirst reports whether the result needs nothing but two boxed sources, and so can travel in their place.
func (b boxing) computesFirst() bool {
	return len(b.carried) == 2 && len(b.rest) == 0 && b.out.Type.Size() <= widestElement(b.carried...)
}

// computesMoving reports whether the result needs only one boxed source and broadcast operands. Elements
// move one by one, so there they need no unpacking, and an operand no gathering.
func (b boxing) computesMoving() bool {
	return len(b.carried) == 1 && len(b.streamed()) == 2
}

func (b boxing) bestBox(lanes, localBytes, groupSize int64) gen.Box {
	job := gen.BoxJob{
		ImageBytes: localBytes - driverLocalBytes, GroupSize: groupSize, ComputeUnits: b.device.ComputeUnits,
		Sources: int64(len(b.carried)), DstBytes: b.out.Type.Size(),
	}
	for _, source := range b.carried {
		job.SourceBytes += source.Type.Size()
	}
	moved := b.lead
	switch {
	case b.computesMoving():
		return gen.NewBox(moved, b.out, lanes).ComputingOnTheMove(b.out.Type, b.rest).Best(job)
	case b.computesFirst():
		job.ComputesFirst, moved.Type = true, b.out.Type
	default:
		// A second source has images of its own.
		job.ComputesLast, job.ImageBytes = true, job.ImageBytes*moved.Type.Size()/job.SourceBytes
	}
	return gen.NewBox(moved, b.out, lanes).Best(job)
}

func (j elementwiseJob) planBoxes() {
	b, usual := j.newBoxing(), j.vectorLanes()
	offered := slices.DeleteFunc([]int64{1, 2, 4, 8, 16, 24, 32, boxLocalKiB, 48}, func(kib int64) bool { return kib<<10 > j.device.LocalBytes })
	localKiB := j.tunable("BOX_LOCAL_KIB", min(boxLocalKiB, j.device.LocalBytes>>10), offered...)
	vectorsEach := ints.CeilPowerOfTwo(ints.CeilDiv(j.out.Stored(), usual*j.device.ComputeUnits))
	groupSize := j.tunable("BOX_GROUP_SIZE", j.groupSize(min(boxGroupSize, max(vectorsEach, 2*fewestVectors))), powersOfTwo(j.device.MaxGroupSize)...)

	usualBox, lanes := sync.OnceValue(func() gen.Box { return b.bestBox(usual, localKiB<<10, groupSize) }), usual
	// Where addresses take more of the time than usual, wider vectors of bytes need fewer.
	if widestElement(j.streamed()...) == 1 && (len(j.stage.Steps) == 0 || b.computesMoving()) && (b.computesFirst() || usualBox().IsTangled()) {
		lanes *= 2
	}
	lanes = j.tunable("NVECT", lanes, powersOfTwo(16)...)
	k := gen.New(lanes)
	if b.computesMoving() {
		k = gen.New(1)
	}
	k.Define(gen.FromVariant, "NVECT", lanes)
	var box gen.Box
	if lanes == usual {
		box = usualBox()
	} else {
		box = b.bestBox(lanes, localKiB<<10, groupSize)
	}
	for i, through := range b.boxed {
		if through {
			k.WordLoader(sourceNames[i], j.sources[i], lanes)
		}
	}
	k.WordStorer(j.out, lanes)
	k.DefineBox(box, groupSize)
	k.Define(gen.FromLayout, "SRC_ELEMENTS", b.lead.Stored())
	k.Define(gen.FromVariant, "COMPUTES_FIRST", b.computesFirst())
	k.Define(gen.FromVariant, "COMPUTES_MOVING", b.computesMoving())
	k.Define(gen.FromVariant, "BOX_LOCAL_KIB", localKiB)
	k.Define(gen.FromVariant, "BOX_GROUP_SIZE", groupSize)
	j.launch.Grid = device.Grid{Groups: box.Count(), GroupSize: groupSize}
	var reads gen.Addressing = gen.Flat(j.out)
	if b.computesMoving() {
		reads = box.Moves()
	}
	j.finish(k, gen.Flat(j.out), reads, b.boxed, "rearrange.cl")
}
