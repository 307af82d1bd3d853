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

// fitted is the best box for a room.
type fitted struct {
	gen.Box
	widths              gen.Widths
	localKiB, groupSize int64
	cycles              float64
}

func (b boxing) fit(localKiB, groupSize int64, searchedLanes []int64) (best fitted) {
	room := gen.Room{LocalBytes: localKiB<<10 - driverLocalBytes, GroupSize: groupSize, ComputeUnits: b.device.ComputeUnits}
	for i, lanes := range searchedLanes {
		if box, cycles := gen.NewBox(b.carried, b.out, b.widths(lanes), b.computing(), b.rest).Best(room); i == 0 || cycles < best.cycles {
			best = fitted{box, b.widths(lanes), localKiB, groupSize, cycles}
		}
	}
	return best
}

// chooseBox searches only the tunables that are not overridden, and lists them with what it found.
func (b boxing) chooseBox() (best fitted) {
	groupSize, lanes := b.tunableGroupSize(), b.searchedLanes()
	_, hasLanes := b.override("NVECT")
	if hasLanes {
		lanes = []int64{b.tunableLanes(lanes[0])}
	}
	if _, hasRoom := b.override("BOX_LOCAL_KIB"); hasRoom {
		best = b.fit(b.tunableLocalKiB(b.usualLocalKiB()), groupSize, lanes)
	} else {
		best = b.enlargedIfSlow(b.fit(b.usualLocalKiB(), groupSize, lanes), lanes)
		b.tunableLocalKiB(best.localKiB)
	}
	if !hasLanes {
		b.tunableLanes(best.widths.Source)
	}
	return best
}

func (j elementwiseJob) planBoxes() {
	b := j.newBoxing()
	box := b.chooseBox()
	if b.planInTwoPasses(box.cycles) {
		return
	}

	k, reads, images := gen.New(1), gen.Addressing(box.Moves()), "box_on_the_move.cl"
	if b.computing().OnVectors() {
		k, reads, images = gen.New(box.widths.Dst), box.Lines(j.out), "box_in_place.cl"
	}
	for i, through := range b.boxed {
		if through {
			k.WordLoader(sourceNames[i], j.sources[i], box.widths)
		}
	}
	k.WordStorer(j.out, box.widths.Dst)
	k.DefineBox(box.Box, box.groupSize)
	k.Define(gen.FromVariant, "COMPUTES_FIRST", b.computing() == gen.First)
	k.Define(gen.FromVariant, "COMPUTES_MOVING", b.computing() == gen.OnTheMove)
	k.Define(gen.FromVariant, "BOX_LOCAL_KIB", box.localKiB)
	k.Define(gen.FromVariant, "BOX_GROUP_SIZE", box.groupSize)
	k.Define(gen.FromVariant, "READS_WHOLE_LINES", true)
	registers := b.mostRegisters(box)
	k.Define(gen.FromVariant, "CAPS_REGISTERS", registers > 0)
	if registers > 0 {
		j.launch.BuildOptions = fmt.Sprint("-cl-nv-maxrregcount=", registers)
	}
	j.unpacked = box.MovesQuads() && !b.computing().OnVectors()
	j.launch.Grid = device.Grid{Groups: box.Count(), GroupSize: box.groupSize}
	j.finish(k, gen.Flat(j.out), reads, b.boxed, images, "rearrange.cl")
}
