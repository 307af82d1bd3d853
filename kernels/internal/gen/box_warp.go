package gen

import (
	"slices"

	"gputop/kernels/internal/ints"
)

const (
	warpSize, banks, bankBytes = 32, 32, 4
	// Runs start anywhere in a bank, so each of the warps that are sampled is given another start.
	sampledWarps = 4
)

// warp is the work-items from first to end, in a box that starts start elements into a bank.
type warp struct{ first, end, start int64 }

func sampledWarp(sample, items int64) warp {
	first := sample % ints.CeilDiv(items, warpSize) * warpSize
	return warp{first, min(first+warpSize, items), sample}
}

// firstMove adds up an item's slots along the edges.
func firstMove(edges []edge, item int64, slot func(*edge, int64) int64) (offset int64) {
	for i := range min(len(edges), mostShared) {
		e := &edges[i]
		offset, item = offset+slot(e, min(item%e.items*e.grain, e.size-e.grain)), item/e.items
	}
	return offset
}

func readAt(e *edge, place int64) int64 {
	slot := place * e.from
	for _, s := range e.seams {
		slot += place * e.step / s.every * s.shift
	}
	return slot
}

func writtenAt(e *edge, place int64) int64 { return place * e.to }

// bankUse counts the extra cycles that a warp takes, for wanting several words from one bank.
type bankUse struct {
	words     [banks][warpSize]int32
	counts    [banks]int
	conflicts int
}

func (u *bankUse) add(byteOffset int64) {
	word := int32(byteOffset / bankBytes)
	if bank := word % banks; !slices.Contains(u.words[bank][:u.counts[bank]], word) {
		u.words[bank][u.counts[bank]], u.conflicts = word, max(u.conflicts, u.counts[bank])
		u.counts[bank]++
	}
}

func (w warp) conflicts(edges []edge, slot func(*edge, int64) int64, elementBytes int64) float64 {
	var use bankUse
	for item := w.first; item < w.end; item++ {
		use.add((w.start + firstMove(edges, item, slot)) * elementBytes)
	}
	return float64(use.conflicts)
}
