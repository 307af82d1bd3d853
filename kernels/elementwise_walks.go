package kernels

import (
	"slices"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

const (
	// fewestVectors keeps a small tensor spread over at least a warp of work-items.
	fewestVectors = 32
	// bytesInFlight is how much of its widest tensor a GPU's work-item asks for at once.
	bytesInFlight = 32
)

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

// streamLanes shortens a GPU's vectors of bytes where a wider broadcast tensor would cost more than they do.
// A warp that gathers its words along a row reads several cache lines again for each lane.
func (j elementwiseJob) streamLanes(usual int64) int64 {
	const shortLanes = 4
	if j.onCPU() || usual <= shortLanes || widestElement(j.streamed()...) > 1 {
		return usual
	}
	isCostly := func(t op.Tensor) bool {
		runsAlongRows := !isBlocked(j.out) && t.Bytes() > gen.CacheLineBytes && t.Shape.Extent()[innermostDim(j.out)] > 1
		return t.Type.Size() > 4 || t.Type.Size() == 4 && runsAlongRows && gen.Gathers(t, j.out, usual)
	}
	if slices.ContainsFunc(j.tensorsAndOperands(), isCostly) {
		return shortLanes
	}
	return usual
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

// band is the stretch of the destination after which a large broadcast tensor repeats, or else all of it.
func (j elementwiseJob) band() int64 {
	for _, t := range j.tensorsAndOperands() {
		bytes := t.Type.Size()
		for _, axis := range slices.Backward(j.out.Axes) {
			if t.Shape.Extent()[axis.Dim] > 1 {
				bytes *= axis.Size
			} else if axis.Size > 1 && bytes > gen.MostCachedBytes {
				return axis.Stride
			}
		}
	}
	return j.out.Stored()
}

func (j elementwiseJob) planStream(lanes int64) {
	k, lanes := j.newKernel(lanes)
	vectors := ints.CeilDiv(j.out.Stored(), lanes)
	widest, usualGroupSize, mostUnroll := widestElement(j.streamed()...), int64(256), int64(4)
	// Gathering bytes takes more registers, and smaller groups leave fewer of those unused. Short vectors then need more in flight.
	if !j.onCPU() && widest == 1 && slices.ContainsFunc(j.tensorsAndOperands(), func(t op.Tensor) bool { return gen.Gathers(t, j.out, lanes) }) {
		usualGroupSize, mostUnroll = usualGroupSize/2, 2*mostUnroll
	}
	groupSize := j.tunable("STREAM_GROUP_SIZE", min(j.groupSize(usualGroupSize), ints.CeilPowerOfTwo(vectors)), powersOfTwo(j.device.MaxGroupSize)...)
	unroll := int64(1)
	if !j.onCPU() {
		// Unrolling pays only once every multiprocessor is full of work-groups.
		rounds := vectors / groupSize / (8 * j.device.ComputeUnits)
		unroll = ints.FloorPowerOfTwo(min(mostUnroll, bytesInFlight/(lanes*widest), rounds))
	}
	unroll = j.tunable("STREAM_UNROLL", unroll, upTo(8)...)
	k.Define(gen.FromVariant, "HAS_TAIL", j.out.Stored()%lanes != 0)
	k.Define(gen.FromVariant, "STREAM_GROUP_SIZE", groupSize)
	k.Define(gen.FromVariant, "STREAM_UNROLL", unroll)
	groupElements := lanes * unroll * groupSize
	bandGroups := ints.CeilDiv(j.band(), groupElements)
	bands := ints.CeilDiv(j.out.Stored(), bandGroups*groupElements)
	j.launch.Grid = device.Grid{Groups: bands * bandGroups, GroupSize: groupSize}
	k.Define(gen.FromLayout, "STREAM_BANDS", bands)
	k.Define(gen.FromLayout, "STREAM_BAND_GROUPS", bandGroups)
	j.finish(k, gen.Flat(j.out), gen.Flat(j.out), [2]bool{}, "stream.cl")
}
