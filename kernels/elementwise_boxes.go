package kernels

import (
	"fmt"
	"slices"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/op"
)

// boxing is what goes through a kernel's boxes, and what does not.
type boxing struct {
	elementwiseJob
	boxed         [2]bool
	carried, rest []op.Tensor
	// meets says that two sources share the destination's image.
	meets bool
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
	case b.meets && b.couldWeave():
		return gen.Weaving
	case b.meets:
		return gen.Meeting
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
	batch := b.out.Axes[0].Dim
	repeatsSoon := func(t op.Tensor, longestInBlock int64) bool {
		return slices.ContainsFunc(t.Axes, func(axis op.Axis) bool {
			isBlockOfBatch := axis.Dim == batch && axis.Size < t.Shape.Extent()[batch]
			return axis.Size > 1 && axis.Stride < longestRun && operand.Shape.Extent()[axis.Dim] == 1 && (!isBlockOfBatch || axis.Stride < longestInBlock)
		})
	}
	// A box holds only a few pictures of a block, so those count only where a vector would have to gather
	// the operand from several rows.
	longestVector := int64(16)
	if innermostDim(operand) == innermostDim(b.out) {
		longestVector = 0
	}
	return !repeatsSoon(b.out, longestVector) && !repeatsSoon(b.carried[0], 0)
}

func (b boxing) hasTwoImages() bool { return len(b.carried) == 2 && b.computing() == gen.Last }

// couldMeet needs room for the second source in the results' places, and operands that can be read in the first's order.
func (b boxing) couldMeet() bool {
	return b.hasTwoImages() && b.carried[1].Type.Size() <= b.out.Type.Size() && !slices.ContainsFunc(b.rest, b.changesWithEachMove)
}

// wovenLanes make vectors of two words. Longer ones would meet in the banks.
func (b boxing) wovenLanes() int64 { return min(b.vectorLanes(), max(1, 8/b.out.Type.Size())) }

// couldWeave needs the results to depend on the two sources alone.
func (b boxing) couldWeave() bool {
	lanes, _ := b.tuned("NVECT", b.wovenLanes(), powersOfTwo(16))
	return len(b.rest) == 0 && gen.NewBox(b.carried, b.out, gen.Widths{Source: lanes, Dst: lanes}, gen.Weaving, nil).CouldWeave()
}

// mostComputedLanes is doubled for bytes, which then need fewer addresses. But a chain could not hold them in registers,
// and so long a vector of a wider operand would be read element by element.
func (b boxing) mostComputedLanes() int64 {
	usual := b.vectorLanes()
	gathersIfWider := func(t op.Tensor) bool { return !b.isBroadcast(t) && gen.Gathers(t, b.out, 2*usual) }
	onlyBytes := len(b.stage.Steps) == 0 && widestElement(b.sources...) == 1
	if widestElement(b.streamed()...) == 1 && (onlyBytes || !b.computing().OnVectors()) && !slices.ContainsFunc(b.rest, gathersIfWider) {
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

var boxTemplates = map[gen.Computing]string{
	gen.Copying: "box_on_the_move.cl", gen.OnTheMove: "box_on_the_move.cl", gen.First: "box_in_place.cl", gen.Last: "box_in_place.cl",
	gen.Meeting: "box_meeting.cl", gen.Weaving: "box_weaving.cl",
}

func (j elementwiseJob) planBoxes() {
	b := j.newBoxing()
	box := b.chooseBox()
	if b.planInTwoPasses(box) {
		return
	}
	b.meets = box.Computing().Meets()

	k, reads := gen.New(1), gen.Addressing(box.Moves())
	registers := b.mostRegisters(box)
	if b.meets {
		k = gen.New(box.Fetched(0).Source)
		k.Define(gen.FromVariant, "WORDS_IN_FLIGHT", wordsInFlight(registers))
	} else if b.computing().OnVectors() {
		k, reads = gen.New(box.widths.Dst), box.Lines(j.out)
	}
	for i, through := range b.boxed {
		if through {
			k.WordLoader(sourceNames[i], j.sources[i], box.Fetched(i))
		}
	}
	k.WordStorer(j.out, box.widths.Dst)
	k.DefineBox(box.Box, box.groupSize)
	k.Define(gen.FromVariant, "COMPUTES_FIRST", b.computing() == gen.First)
	k.Define(gen.FromVariant, "COMPUTES_MOVING", b.computing() == gen.OnTheMove)
	if b.meets || b.couldMeet() {
		k.Define(gen.FromVariant, "SOURCES_MEET", b.meets)
	}
	k.Define(gen.FromVariant, "BOX_LOCAL_KIB", box.localKiB)
	k.Define(gen.FromVariant, "BOX_RESERVED_BYTES", box.reservedBytes())
	k.Define(gen.FromVariant, "BOX_GROUP_SIZE", box.groupSize)
	k.Define(gen.FromVariant, "READS_WHOLE_LINES", true)
	k.Define(gen.FromVariant, "CAPS_REGISTERS", registers > 0)
	if registers > 0 {
		j.launch.BuildOptions = fmt.Sprint("-cl-nv-maxrregcount=", registers)
	}
	j.unpacked = box.MovesQuads() && !b.computing().OnVectors()
	j.launch.Grid = device.Grid{Groups: box.Count(), GroupSize: box.groupSize}
	j.finish(k, gen.Flat(j.out), reads, b.boxed, boxTemplates[box.Computing()], "rearrange.cl")
}
