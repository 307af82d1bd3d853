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
	// meetingLocalKiB is the most with which two groups leave the cache its next step.
	meetingLocalKiB = 80
	// driverLocalBytes is room for what a driver adds to a kernel's local memory.
	driverLocalBytes = 64
)

func (b boxing) mostLocalKiB() int64 {
	if b.device.Has(featureLargeLocal) {
		return halfLocalKiB
	}
	return b.device.LocalBytes >> 10
}

// wantsMoreRoom reports whether there are two images of narrow elements, whose runs would be short.
func (b boxing) wantsMoreRoom() bool {
	return b.device.Has(featureLargeLocal) && b.hasTwoImages() && widestElement(b.streamed()...) <= 2
}

func (b boxing) usualLocalKiB() int64 {
	switch {
	case b.meets && b.device.Has(featureLargeLocal):
		return meetingLocalKiB
	case b.wantsMoreRoom():
		return thirdLocalKiB
	}
	return min(boxLocalKiB, b.mostLocalKiB())
}

// enlargedIfSlow gives two images half a multiprocessor where their runs then fill sectors. Other gains are lost
// again, since two groups hide less of each other's waiting.
func (b boxing) enlargedIfSlow(usual fitted, searchedLanes []int64) fitted {
	const margin = 1.1
	if !b.wantsMoreRoom() {
		return usual
	}
	toBeat := min(usual.cycles, b.twoPassCycles(usual)) / margin
	if toBeat < b.streamingCycles(0) {
		return usual
	}
	if larger := b.fit(halfLocalKiB, usual.groupSize, searchedLanes); larger.cycles < toBeat && larger.InSectors() {
		return larger
	}
	return usual
}

// reservedBytes keeps a third group out where three would leave the cache almost nothing. Two take the same step either way.
func (f fitted) reservedBytes() int64 {
	if f.LocalBytes() > thirdLocalKiB<<10 {
		return meetingLocalKiB<<10 - driverLocalBytes
	}
	return 1
}

func (b boxing) localKiBs() []int64 {
	offered := []int64{1, 2, 4, 8, 16, 24, 32, 40, boxLocalKiB, thirdLocalKiB, meetingLocalKiB, halfLocalKiB}
	offered = slices.DeleteFunc(offered, func(kib int64) bool { return kib > b.mostLocalKiB() })
	return slices.Compact(slices.Sorted(slices.Values(append(offered, b.usualLocalKiB()))))
}

func (b boxing) groupSizes() []int64 { return powersOfTwo(b.device.MaxGroupSize) }

// usualGroupSize lets two groups that meet fill a multiprocessor, unless they need its registers for operands or to weave.
func (b boxing) usualGroupSize(localKiB int64) int64 {
	most := int64(boxGroupSize)
	if b.computing() == gen.Meeting && localKiB > thirdLocalKiB && len(b.rest) == 0 {
		most *= 2
	}
	vectorsEach := ints.CeilPowerOfTwo(ints.CeilDiv(b.out.Stored(), b.vectorLanes()*b.device.ComputeUnits))
	return b.groupSize(min(most, max(vectorsEach, 2*fewestVectors)))
}

func wordsInFlight(registers int64) int64 { return max(9, registers*3/8-3) }

// mostRegisters keeps an H100's compiler to what leaves room for as many groups as local memory does. Left to itself,
// it takes too many for some kernels and too few for others. It is 0 where a limit would spill.
func (b boxing) mostRegisters(box fitted) int64 {
	switch {
	case b.device.ComputeCapability != 90:
		return 0
	case box.localKiB > thirdLocalKiB:
		return 64 * boxGroupSize / max(box.groupSize, boxGroupSize)
	case box.localKiB == thirdLocalKiB:
		return 40
	case box.Computing() == gen.Meeting && len(b.stage.Steps) == 0, box.InPlace() && b.holdsLittle():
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
