package kernels

import (
	"slices"

	"gputop/kernels/internal/gen"
)

// searchedLanes lists the lengths of the sources' vectors that are worth a search.
func (b boxing) searchedLanes() []int64 {
	switch b.computing() {
	case gen.Meeting:
		return []int64{b.vectorLanes()}
	case gen.Weaving:
		return []int64{b.wovenLanes()}
	}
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

// bestBox searches the tunables that are not overridden.
func (b boxing) bestBox() fitted {
	localKiB, _ := b.tuned("BOX_LOCAL_KIB", b.usualLocalKiB(), b.localKiBs())
	groupSize, _ := b.tuned("BOX_GROUP_SIZE", b.usualGroupSize(localKiB), b.groupSizes())
	lanes := b.searchedLanes()
	if _, hasLanes := b.override("NVECT"); hasLanes {
		only, _ := b.tuned("NVECT", lanes[0], powersOfTwo(16))
		lanes = []int64{only}
	}
	usual := b.fit(localKiB, groupSize, lanes)
	if _, hasRoom := b.override("BOX_LOCAL_KIB"); hasRoom {
		return usual
	}
	return b.enlargedIfSlow(usual, lanes)
}

// meetingMargin corrects the model of two images. It overstates what short runs cost, but misses that
// bytes may spill registers where padding must be zeroed.
func (b boxing) meetingMargin() float64 {
	if b.computing() == gen.Weaving && b.out.Type.Size() == 1 && gen.IsPadded(b.out) {
		return 0.95
	}
	return 1.03
}

func (b boxing) meetingIfFaster() fitted {
	meeting := b
	meeting.meets = true
	switch asked, _ := b.tuned("SOURCES_MEET", -1, []int64{0, 1}); asked {
	case 0:
		return b.bestBox()
	case 1:
		return meeting.bestBox()
	}
	apart := b.bestBox()
	if toBeat := apart.cycles / meeting.meetingMargin(); b.streamingCycles(0) < toBeat {
		if met := meeting.bestBox(); met.cycles < toBeat {
			return met
		}
	}
	return apart
}

// chooseBox lists the tunables with what it found.
func (b boxing) chooseBox() (best fitted) {
	if b.couldMeet() {
		best = b.meetingIfFaster()
		b.tunable("SOURCES_MEET", map[bool]int64{true: 1}[best.Computing().Meets()], 0, 1)
	} else {
		best = b.bestBox()
	}
	b.tunable("BOX_GROUP_SIZE", best.groupSize, b.groupSizes()...)
	b.tunable("BOX_LOCAL_KIB", best.localKiB, b.localKiBs()...)
	b.tunableLanes(best.widths.Source)
	return best
}
