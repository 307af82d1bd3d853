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

func (b boxing) bestBox(lanes, localBytes, groupSize int64) (box gen.Box, cycles float64) {
	job := gen.BoxJob{
		ImageBytes: localBytes - driverLocalBytes, GroupSize: groupSize, ComputeUnits: b.device.ComputeUnits,
		Sources: int64(len(b.carried)), DstBytes: b.out.Type.Size(),
	}
	for _, source := range b.carried {
		job.SourceBytes += source.Type.Size()
	}
	moved := b.lead
	switch {
	case b.onlyCopies():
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

// chooseBox also tries wider vectors for bytes, which need fewer addresses, unless a chain must hold them in registers.
func (b boxing) chooseBox(localBytes, groupSize int64) (box gen.Box, lanes int64) {
	usual := b.vectorLanes()
	box, cycles := b.bestBox(usual, localBytes, groupSize)
	if widestElement(b.streamed()...) == 1 && (len(b.stage.Steps) == 0 || b.computesMoving()) {
		if wider, widerCycles := b.bestBox(2*usual, localBytes, groupSize); widerCycles < cycles {
			box, usual = wider, 2*usual
		}
	}
	if lanes = b.tunable("NVECT", usual, powersOfTwo(16)...); lanes != usual {
		box, _ = b.bestBox(lanes, localBytes, groupSize)
	}
	return box, lanes
}

// capsRegisters reports whether a kernel that holds whole vectors has so little else to hold that an
// H100's compiler can be kept to the registers of a full multiprocessor.
func (b boxing) capsRegisters() bool {
	return b.device.ComputeCapability == 90 && !b.computesMoving() && len(b.stage.Steps) == 0 && widestElement(b.streamed()...) == 1
}

func (j elementwiseJob) planBoxes() {
	b := j.newBoxing()
	offered := slices.DeleteFunc([]int64{1, 2, 4, 8, 16, 24, 32, boxLocalKiB, 48}, func(kib int64) bool { return kib<<10 > j.device.LocalBytes })
	localKiB := j.tunable("BOX_LOCAL_KIB", min(boxLocalKiB, j.device.LocalBytes>>10), offered...)
	vectorsEach := ints.CeilPowerOfTwo(ints.CeilDiv(j.out.Stored(), j.vectorLanes()*j.device.ComputeUnits))
	groupSize := j.tunable("BOX_GROUP_SIZE", j.groupSize(min(boxGroupSize, max(vectorsEach, 2*fewestVectors))), powersOfTwo(j.device.MaxGroupSize)...)
	box, lanes := b.chooseBox(localKiB<<10, groupSize)

	k, reads := gen.New(lanes), gen.Addressing(gen.Flat(j.out))
	if b.computesMoving() {
		k, reads = gen.New(1), box.Moves()
	}
	for i, through := range b.boxed {
		if through {
			k.WordLoader(sourceNames[i], j.sources[i], lanes)
		}
	}
	k.WordStorer(j.out, lanes)
	k.DefineBox(box, groupSize)
	k.Define(gen.FromLayout, "SRC_ELEMENTS", b.lead.Stored())
	k.Define(gen.FromVariant, "NVECT", lanes)
	k.Define(gen.FromVariant, "COMPUTES_FIRST", b.computesFirst())
	k.Define(gen.FromVariant, "COMPUTES_MOVING", b.computesMoving())
	k.Define(gen.FromProblem, "ONLY_COPIES", b.onlyCopies())
	k.Define(gen.FromVariant, "BOX_LOCAL_KIB", localKiB)
	k.Define(gen.FromVariant, "BOX_GROUP_SIZE", groupSize)
	k.Define(gen.FromVariant, "CAPS_REGISTERS", b.capsRegisters())
	if b.capsRegisters() {
		j.launch.BuildOptions = "-cl-nv-maxrregcount=32"
	}
	j.launch.Grid = device.Grid{Groups: box.Count(), GroupSize: groupSize}
	j.finish(k, gen.Flat(j.out), reads, b.boxed, "rearrange.cl")
}
