package engine

import (
	"bytes"
	"maps"
	"math/bits"
	"slices"

	"gputop/internal/parallel"
)

// An output is filled with poison before its kernel runs. Any pattern is some legal value,
// so an element counts as unwritten only if it keeps both, in two runs.
var poisons = [2]byte{0xfe, 0x7d}

// elementSet has one bit for each element of a tensor.
type elementSet []uint64

func findPoisoned(data []byte, elementSize int64, poison byte) elementSet {
	count := int64(len(data)) / elementSize
	found := make(elementSet, (count+63)/64)
	element := bytes.Repeat([]byte{poison}, int(elementSize))
	parallel.Ranges(count, 1<<20, func(from, to int64) {
		for index := from; index < to; index++ {
			distance := int64(bytes.Index(data[index*elementSize:to*elementSize], element))
			if distance < 0 {
				return
			}
			if index += distance / elementSize; distance%elementSize == 0 {
				found[index/64] |= 1 << (index % 64)
			}
		}
	})
	return found
}

// suspects holds the pieces of a tensor that have poison, by their first element.
type suspects map[int64]elementSet

// add keeps those of a piece's elements that an earlier run, if there was one, suspected too.
func (s suspects) add(start int64, found elementSet, earlier suspects) {
	if earlier != nil && earlier[start] == nil {
		return
	}
	for i, word := range earlier[start] {
		found[i] &= word
	}
	if slices.Max(found) != 0 {
		s[start] = found
	}
}

func (s suspects) countAndFirst() (count, first int64) {
	for _, start := range slices.Sorted(maps.Keys(s)) {
		for i, word := range s[start] {
			if count == 0 && word != 0 {
				first = start + int64(i*64+bits.TrailingZeros64(word))
			}
			count += int64(bits.OnesCount64(word))
		}
	}
	return count, first
}
