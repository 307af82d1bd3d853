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
	batch := b.out.Axes[0].Dim
	repeatsSoon := func(t op.Tensor, longestInBlock int64) bool {
		return slices.ContainsFunc(t.Axes, func(axis op.Axis) bool {
			isBlockOfBatch := axis.Dim == batch && axis.Size < t.Shape.Extent()[batch]
			return axis.Size > 1 && axis.Stride < longestRun && operand.Shape.Extent()[axis.Dim] == 1 && (!isBlockOfBatch || axis.Stride < longestInBlock)
		})
	}
	// A box holds only a few pictures of a block, so those count only where a vector would have to gather.
	const longestVector = 16
	return !repeatsSoon(b.out, longestVector) && !repeatsSoon(b.carried[0], 0)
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

func (j elementwiseJob) planBoxes() {
	b := j.newBoxing()
	room := b.tunableRoom()
	box, widths, cycles := b.chooseBox(room)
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
	k.DefineBox(box, room.GroupSize)
	k.Define(gen.FromVariant, "COMPUTES_FIRST", b.computing() == gen.First)
	k.Define(gen.FromVariant, "COMPUTES_MOVING", b.computing() == gen.OnTheMove)
	k.Define(gen.FromVariant, "BOX_LOCAL_KIB", (room.LocalBytes+driverLocalBytes)>>10)
	k.Define(gen.FromVariant, "BOX_GROUP_SIZE", room.GroupSize)
	k.Define(gen.FromVariant, "READS_WHOLE_LINES", true)
	registers := b.mostRegisters(box, room)
	k.Define(gen.FromVariant, "CAPS_REGISTERS", registers > 0)
	if registers > 0 {
		j.launch.BuildOptions = fmt.Sprint("-cl-nv-maxrregcount=", registers)
	}
	j.unpacked = box.MovesQuads() && !b.computing().OnVectors()
	j.launch.Grid = device.Grid{Groups: box.Count(), GroupSize: room.GroupSize}
	j.finish(k, gen.Flat(j.out), reads, b.boxed, images, "rearrange.cl")
}
