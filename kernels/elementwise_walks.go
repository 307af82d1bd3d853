package kernels

import (
	"slices"

	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// fewestVectors keeps a small tensor spread over at least a warp of work-items.
const fewestVectors = 32

func widestElement(tensors ...op.Tensor) (size int64) {
	for _, t := range tensors {
		size = max(size, t.Type.Size())
	}
	return size
}

// widestVector fills a CPU's registers, or a GPU's 16-byte accesses.
func (p *planner) widestVector(tensors ...op.Tensor) int64 {
	if p.onCPU() {
		return 8
	}
	return min(8, 16/widestElement(tensors...))
}

// valueSources leaves out select's condition.
func (j elementwiseJob) valueSources() []op.Tensor { return j.sources[:min(2, len(j.sources))] }

func (j elementwiseJob) tensorsAndOperands() []op.Tensor {
	all := j.tensors()
	for _, step := range j.stage.Steps {
		all = append(all, step.Operands...)
	}
	return all
}

// streamed lists the tensors that move in full. Broadcast ones come from the cache.
func (j elementwiseJob) streamed() []op.Tensor {
	return slices.DeleteFunc(j.tensorsAndOperands(), j.isBroadcast)
}

func (j elementwiseJob) vectorLanes() int64 {
	return min(j.widestVector(j.streamed()...), ints.FloorPowerOfTwo(j.out.Stored()/fewestVectors))
}

func (j elementwiseJob) planVectors() {
	lanes := j.vectorLanes()
	if t, tiled, found := j.findTransposition(); found {
		j.planTiles(lanes, t, tiled)
	} else {
		j.planStream(j.streamLanes(lanes))
	}
}

func (j elementwiseJob) planGeneral() { j.planStream(1) }

func (j elementwiseJob) tunableLanes(usual int64) int64 {
	return j.tunable("NVECT", usual, powersOfTwo(16)...)
}

func (j elementwiseJob) newKernel(lanes int64) (*gen.Kernel, int64) {
	lanes = j.tunableLanes(lanes)
	k := gen.New(lanes)
	k.Define(gen.FromVariant, "NVECT", lanes)
	return k, lanes
}
