package kernels

import (
	"fmt"
	"slices"

	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// The first six are oneDNN's classes of layout. Each is specialised by its generated
// addressing, and goes through tiles where a source runs across the destination.
var elementwiseVariants = []variant[elementwiseJob]{
	{"plain", elementwiseJob.plainRefusal, always[elementwiseJob](60, "streams plain layouts in any dimension order"), elementwiseJob.planVectors},
	{"transposed", elementwiseJob.transposedRefusal, always[elementwiseJob](50, "turns plain layouts through tiles"), elementwiseJob.planVectors},
	{"blocked", sameBlocksRefusal(false), always[elementwiseJob](40, "streams one blocked layout, such as aBcd16b"), elementwiseJob.planVectors},
	{"double_blocked", sameBlocksRefusal(true), always[elementwiseJob](40, "streams one doubly blocked layout, such as ABcd16a16b"), elementwiseJob.planVectors},
	{"plain_to_blocked", elementwiseJob.plainToBlockedRefusal, always[elementwiseJob](30, "gathers plain sources into blocks"), elementwiseJob.planVectors},
	{"mixed_blocked", elementwiseJob.mixedRefusal, always[elementwiseJob](20, "pairs a blocked source with other layouts"), elementwiseJob.planVectors},
	{"boxed", elementwiseJob.boxedRefusal, elementwiseJob.boxedPriority, elementwiseJob.planBoxes},
	{"general", servesAll[elementwiseJob], always[elementwiseJob](0, "addresses every element on its own"), elementwiseJob.planGeneral},
}

// blocksOf lists a layout's inner blocks, outermost first.
func blocksOf(t op.Tensor) []op.Axis { return t.Axes[len(t.Shape):] }

func isBlocked(t op.Tensor) bool { return len(blocksOf(t)) > 0 }

func (j elementwiseJob) tensors() []op.Tensor { return append(slices.Clone(j.sources), j.out) }

func (j elementwiseJob) isBroadcast(t op.Tensor) bool {
	return t.Shape.Extent() != j.out.Shape.Extent()
}

func (j elementwiseJob) plainRefusal() string {
	if slices.ContainsFunc(j.tensors(), isBlocked) {
		return "serves only plain layouts"
	}
	if _, _, found := j.findTransposition(); found {
		return "needs sources that run along the destination"
	}
	return ""
}

func (j elementwiseJob) transposedRefusal() string {
	if _, _, found := j.findTransposition(); !found || slices.ContainsFunc(j.tensors(), isBlocked) {
		return "needs plain layouts, with a source that runs across the destination"
	}
	return ""
}

func (j elementwiseJob) oddBlockRefusal() string {
	for _, t := range j.tensors() {
		if slices.ContainsFunc(blocksOf(t), func(block op.Axis) bool { return block.Size != ints.FloorPowerOfTwo(block.Size) }) {
			return "needs blocks that are powers of two"
		}
	}
	return ""
}

func sameBlocksRefusal(double bool) func(elementwiseJob) string {
	return func(j elementwiseJob) string {
		switch blocks := len(blocksOf(j.out)); {
		case double && blocks < 2:
			return "needs a destination with two or more inner blocks"
		case !double && blocks != 1:
			return "needs a destination with one inner block"
		case slices.ContainsFunc(j.sources, func(t op.Tensor) bool { return !j.isBroadcast(t) && !slices.Equal(t.Axes, j.out.Axes) }):
			return "needs its full-size sources in the destination's layout"
		}
		return j.oddBlockRefusal()
	}
}

func (j elementwiseJob) isPlainToBlocked() bool {
	return isBlocked(j.out) && !slices.ContainsFunc(j.valueSources(), isBlocked)
}

func (j elementwiseJob) plainToBlockedRefusal() string {
	if !j.isPlainToBlocked() {
		return "needs plain sources and a blocked destination"
	}
	return j.oddBlockRefusal()
}

func (j elementwiseJob) mixedRefusal() string {
	if !slices.ContainsFunc(j.sources, isBlocked) {
		return "needs a blocked source"
	}
	return j.oddBlockRefusal()
}

// describeLayouts states a binary kernel's case under oneDNN's names.
func (j elementwiseJob) describeLayouts(k *gen.Kernel) {
	k.Define(gen.FromLayout, "IS_PLAIN_LAYOUT", !slices.ContainsFunc(j.tensors(), isBlocked))
	if j.kind != op.Binary {
		return
	}
	own, full, skipped := j.sources[1].Shape.Extent(), j.out.Shape.Extent(), op.MaxRank-len(j.out.Shape)
	for dim := range op.MaxRank {
		k.Define(gen.FromLayout, fmt.Sprintf("BCAST_DIM%d", dim), dim < len(j.out.Shape) && own[skipped+dim] < full[skipped+dim])
	}
	innermost, blocks := j.out.Axes[len(j.out.Axes)-1], blocksOf(j.out)
	aThenB := len(blocks) == 2 && blocks[0].Dim == skipped && blocks[1].Dim == skipped+1
	k.Define(gen.FromLayout, "BCAST_AT_INNERMOST_DIM", own[innermost.Dim] < full[innermost.Dim])
	k.Define(gen.FromLayout, "IS_SRC1_BROADCAST", j.isBroadcast(j.sources[1]))
	k.Define(gen.FromLayout, "IS_SRC0_BLOCKED", isBlocked(j.sources[0]))
	k.Define(gen.FromLayout, "IS_XA16B", aThenB && innermost.Size == 16 && !j.isPlainToBlocked())
	k.Define(gen.FromLayout, "PLAIN_TO_ABCD4AXB", aThenB && blocks[0].Size == 4 && j.isPlainToBlocked())
}
