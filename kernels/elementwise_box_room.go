package kernels

import (
	"slices"

	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
)

const (
	// Four groups of 512 with 48 KiB each fill an H100's multiprocessor, and leave it just the cache that
	// its loads wait in. More groups or more local memory cost up to a quarter of the bandwidth.
	boxGroupSize, boxLocalKiB = 512, gen.UsualLocalBytes >> 10
	// The same memory serves three groups or two.
	thirdLocalKiB, halfLocalKiB = 64, 96
	// driverLocalBytes is room for what a driver adds to a kernel's local memory.
	driverLocalBytes = 64
)

// mostLocalKiB passes what an H100's driver reports, as the Hopper GEMM does.
func (b boxing) mostLocalKiB() int64 {
	if b.device.ComputeCapability == 90 && b.device.LocalBytes >= gen.UsualLocalBytes {
		return halfLocalKiB
	}
	return b.device.LocalBytes >> 10
}

// usualLocalKiB is more for two images of narrow elements, whose runs would be short.
func (b boxing) usualLocalKiB() int64 {
	if b.device.ComputeCapability == 90 && b.mostLocalKiB() >= thirdLocalKiB && b.hasTwoImages() && widestElement(b.streamed()...) <= 2 {
		return thirdLocalKiB
	}
	return min(boxLocalKiB, b.mostLocalKiB())
}

func (b boxing) tunableRoom() gen.Room {
	offered := []int64{1, 2, 4, 8, 16, 24, 32, 40, boxLocalKiB, thirdLocalKiB, halfLocalKiB}
	offered = slices.DeleteFunc(offered, func(kib int64) bool { return kib > b.mostLocalKiB() })
	localKiB := b.tunable("BOX_LOCAL_KIB", b.usualLocalKiB(), offered...)
	vectorsEach := ints.CeilPowerOfTwo(ints.CeilDiv(b.out.Stored(), b.vectorLanes()*b.device.ComputeUnits))
	groupSize := b.tunable("BOX_GROUP_SIZE", b.groupSize(min(boxGroupSize, max(vectorsEach, 2*fewestVectors))), powersOfTwo(b.device.MaxGroupSize)...)
	return gen.Room{LocalBytes: localKiB<<10 - driverLocalBytes, GroupSize: groupSize, ComputeUnits: b.device.ComputeUnits}
}

// mostRegisters keeps an H100's compiler to what leaves room for as many groups as local memory does. Left to itself,
// it takes too many for some kernels and too few for others. It is 0 where a limit would spill.
func (b boxing) mostRegisters(box gen.Box, room gen.Room) int64 {
	switch {
	case b.device.ComputeCapability != 90:
		return 0
	case room.LocalBytes > thirdLocalKiB<<10:
		return 64
	case room.LocalBytes > boxLocalKiB<<10:
		return 40
	case box.InPlace() && b.holdsLittle():
		return 32
	}
	return 0
}

// holdsLittle reports whether a kernel that holds its image in registers has little else to hold.
func (b boxing) holdsLittle() bool {
	const mostStepsOnElements = 2
	if b.computing().OnVectors() {
		return len(b.stage.Steps) == 0 && widestElement(b.streamed()...) == 1 && !b.hasTwoImages() && !isBlocked(b.out)
	}
	return len(b.stage.Steps) <= mostStepsOnElements
}
