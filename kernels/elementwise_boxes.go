package kernels

import (
	"slices"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

const (
	// Four groups of 512 with 48 KiB each fill an H100's multiprocessor, and leave it just the cache that
	// its loads wait in. More groups or more local memory cost up to a quarter of the bandwidth.
	boxGroupSize, boxLocalKiB = 512, 48
	// driverLocalBytes is room for what a driver adds to a kernel's local memory.
	driverLocalBytes = 64
)

// boxing is what goes through a kernel's boxes, and what does not.
type boxing struct {
	elementwiseJob
	boxed         [2]bool
	carried, rest []op.Tensor
}

func (j elementwiseJob) newBoxing() boxing {
	b := boxing{elementwiseJob: j, boxed: j.findRearranged()}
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

// computing is on the move where it can be: single elements need no unpacking, and a broadcast operand no gathering.
func (b boxing) computing() gen.Computing {
	switch {
	case b.onlyCopies():
		return gen.Copying
	case len(b.streamed()) == 2 && !slices.ContainsFunc(b.rest, b.changesWithEachMove):
		return gen.OnTheMove
	case len(b.carried) == 2 && len(b.rest) == 0 && slices.Equal(b.carried[0].Axes, b.carried[1].Axes) && b.out.Type.Size() <= widestElement(b.carried...):
		return gen.First
	}
	return gen.Last
}

// changesWithEachMove reports whether an operand repeats so seldom, in both layouts, that moves would not share its elements.
func (b boxing) changesWithEachMove(operand op.Tensor) bool {
	const longestRun = 1024
	repeatsSoon := func(axis op.Axis) bool {
		return axis.Size > 1 && axis.Stride < longestRun && operand.Shape.Extent()[axis.Dim] == 1
	}
	return !slices.ContainsFunc(slices.Concat(b.out.Axes, b.carried[0].Axes), repeatsSoon)
}

func (b boxing) hasTwoImages() bool { return len(b.carried) == 2 && b.computing() == gen.Last }

// mostComputedLanes is doubled for bytes, which then need fewer addresses. But a chain could not hold them in registers.
func (b boxing) mostComputedLanes() int64 {
	usual := b.vectorLanes()
	gathersIfWider := func(t op.Tensor) bool { return !b.isBroadcast(t) && gen.Gathers(t, b.out, 2*usual) }
	if widestElement(b.streamed()...) == 1 && (len(b.stage.Steps) == 0 || !b.computing().OnVectors()) && !slices.ContainsFunc(b.rest, gathersIfWider) {
		return 2 * usual
	}
	return usual
}

// widths lets sources be fetched in longer vectors than the result's, where that is computed last.
func (b boxing) widths(lanes int64) gen.Widths {
	if b.computing() == gen.Last {
		return gen.Widths{Source: lanes, Dst: min(lanes, b.mostComputedLanes())}
	}
	return gen.Widths{Source: lanes, Dst: lanes}
}

// searchedLanes lists the lengths of the sources' vectors that are worth a search.
func (b boxing) searchedLanes() []int64 {
	if widest := widestElement(b.carried...); b.hasTwoImages() || b.computing() == gen.Last && widest == 1 {
		// Runs may be so short that their images would be mostly the rest of a vector.
		return []int64{8 / widest, 16 / widest}
	}
	return slices.Compact([]int64{b.vectorLanes(), b.mostComputedLanes()})
}

func (b boxing) chooseBox(room gen.Room) (box gen.Box, widths gen.Widths, leastCycles float64) {
	searched := b.searchedLanes()
	_, overridden := b.override("NVECT")
	if overridden {
		searched = []int64{b.tunableLanes(searched[0])}
	}
	for i, lanes := range searched {
		if other, cycles := gen.NewBox(b.carried, b.out, b.widths(lanes), b.computing(), b.rest).Best(room); i == 0 || cycles < leastCycles {
			box, widths, leastCycles = other, b.widths(lanes), cycles
		}
	}
	if !overridden {
		b.tunableLanes(widths.Source)
	}
	return box, widths, leastCycles
}

// canCapRegisters reports whether a kernel that holds its image in registers has so little else to hold that an
// H100's compiler can be kept to the registers of a full multiprocessor.
func (b boxing) canCapRegisters() bool {
	const mostStepsOnElements = 2
	holdsLittle := len(b.stage.Steps) <= mostStepsOnElements
	if b.computing().OnVectors() {
		holdsLittle = len(b.stage.Steps) == 0 && widestElement(b.streamed()...) == 1 && !b.hasTwoImages() && !isBlocked(b.out)
	}
	return b.device.ComputeCapability == 90 && holdsLittle
}

func (j elementwiseJob) planBoxes() {
	b := j.newBoxing()
	offered := slices.DeleteFunc([]int64{1, 2, 4, 8, 16, 24, 32, 40, boxLocalKiB}, func(kib int64) bool { return kib<<10 > j.device.LocalBytes })
	localKiB := j.tunable("BOX_LOCAL_KIB", min(boxLocalKiB, j.device.LocalBytes>>10), offered...)
	vectorsEach := ints.CeilPowerOfTwo(ints.CeilDiv(j.out.Stored(), j.vectorLanes()*j.device.ComputeUnits))
	groupSize := j.tunable("BOX_GROUP_SIZE", j.groupSize(min(boxGroupSize, max(vectorsEach, 2*fewestVectors))), powersOfTwo(j.device.MaxGroupSize)...)
	box, widths, cycles := b.chooseBox(gen.Room{LocalBytes: localKiB<<10 - driverLocalBytes, GroupSize: groupSize, ComputeUnits: j.device.ComputeUnits})
	if b.planInTwoPasses(cycles) {
		return
	}

	k, reads, images := gen.New(1), gen.Addressing(box.Moves()), "box_on_the_move.cl"
	if b.computing().OnVectors() {
		k, reads, images = gen.New(widths.Dst), box.Lines(j.out), "box_in_place.cl"
	}
	for i, through := range b.boxed {
		if through {
			k.WordLoader(sourceNames[i], j.sources[i], widths)
		}
	}
	k.WordStorer(j.out, widths.Dst)
	k.DefineBox(box, groupSize)
	k.Define(gen.FromVariant, "COMPUTES_FIRST", b.computing() == gen.First)
	k.Define(gen.FromVariant, "COMPUTES_MOVING", b.computing() == gen.OnTheMove)
	k.Define(gen.FromVariant, "BOX_LOCAL_KIB", localKiB)
	k.Define(gen.FromVariant, "BOX_GROUP_SIZE", groupSize)
	k.Define(gen.FromVariant, "READS_WHOLE_LINES", true)
	capsRegisters := b.canCapRegisters() && box.InPlace()
	k.Define(gen.FromVariant, "CAPS_REGISTERS", capsRegisters)
	if capsRegisters {
		j.launch.BuildOptions = "-cl-nv-maxrregcount=32"
	}
	j.unpacked = box.MovesQuads() && !b.computing().OnVectors()
	j.launch.Grid = device.Grid{Groups: box.Count(), GroupSize: groupSize}
	j.finish(k, gen.Flat(j.out), reads, b.boxed, images, "rearrange.cl")
}
