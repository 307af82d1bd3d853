package kernels

import (
	"slices"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/op"
)

const (
	// fewestVectors keeps a small tensor spread over at least a warp of work-items.
	fewestVectors = 32
	// bytesInFlight is how much of its widest tensor a GPU's work-item asks for at once.
	bytesInFlight    = 32
	tileBytes        = 16 << 10
	mostTileElements = 8192
	sectorBytes      = 32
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

// streamed lists the tensors that move in full. Broadcast ones come from the cache.
func (j elementwiseJob) streamed() []op.Tensor {
	all := j.tensors()
	for _, step := range j.stage.Steps {
		all = append(all, step.Operands...)
	}
	return slices.DeleteFunc(all, j.isBroadcast)
}

// findTransposition also says which sources go through the tile: those laid out like the
// first one that needs to.
func (j elementwiseJob) findTransposition() (t gen.Transposition, tiled [2]bool, found bool) {
	var first op.Tensor
	for i, source := range j.sources[:min(2, len(j.sources))] {
		if found {
			tiled[i] = slices.Equal(source.Axes, first.Axes) && !j.isBroadcast(source)
		} else if t, found = gen.FindTransposition(source, j.out); found {
			first, tiled[i] = source, true
		}
	}
	return t, tiled, found
}

func (j elementwiseJob) planVectors() {
	lanes := min(j.widestVector(j.streamed()...), floorPowerOfTwo(j.out.Stored()/fewestVectors))
	if t, tiled, found := j.findTransposition(); found {
		// A GPU splits an unaligned store into strided ones, which are slower than scalars side by side.
		for !j.onCPU() && t.Cols%lanes != 0 {
			lanes /= 2
		}
		j.planTiles(min(lanes, ceilPowerOfTwo(t.Cols), ceilPowerOfTwo(t.Depth)), t, tiled)
	} else {
		j.planStream(lanes)
	}
}

func (j elementwiseJob) planGeneral() { j.planStream(1) }

func (j elementwiseJob) newKernel(lanes int64) (*gen.Kernel, int64) {
	lanes = j.tunable("NVECT", lanes, powersOfTwo(16)...)
	k := gen.New(lanes)
	k.Define(gen.FromVariant, "NVECT", lanes)
	return k, lanes
}

func (j elementwiseJob) planStream(lanes int64) {
	k, lanes := j.newKernel(lanes)
	vectors := ceilDiv(j.out.Stored(), lanes)
	groupSize := j.tunable("STREAM_GROUP_SIZE", min(j.groupSize(256), ceilPowerOfTwo(vectors)), powersOfTwo(j.device.MaxGroupSize)...)
	unroll := int64(1)
	if !j.onCPU() {
		// Unrolling pays only once every multiprocessor is full of work-groups.
		rounds := vectors / groupSize / (8 * j.device.ComputeUnits)
		unroll = floorPowerOfTwo(min(4, rounds, bytesInFlight/(lanes*widestElement(j.streamed()...))))
	}
	unroll = j.tunable("STREAM_UNROLL", unroll, upTo(8)...)
	k.Define(gen.FromVariant, "HAS_TAIL", j.out.Stored()%lanes != 0)
	k.Define(gen.FromVariant, "STREAM_GROUP_SIZE", groupSize)
	k.Define(gen.FromVariant, "STREAM_UNROLL", unroll)
	j.launch.Grid = gridOf(ceilDiv(vectors, unroll), groupSize)
	j.finish(k, gen.Flat(j.out), [2]bool{}, "stream.cl")
}

func (j elementwiseJob) planTiles(lanes int64, t gen.Transposition, tiled [2]bool) {
	k, lanes := j.newKernel(lanes)
	var elementBytes int64
	for i, through := range tiled {
		if through {
			elementBytes += j.sources[i].Type.Size()
		}
	}
	// The tile is about square. Where rows start inside a memory sector it is wide instead,
	// since each end of a tile's row then costs a partial write.
	area, width := floorPowerOfTwo(min(tileBytes/elementBytes, mostTileElements)), int64(64)
	if t.Cols*j.out.Type.Size()%sectorBytes != 0 {
		width = 256
	}
	allRows, allCols := max(lanes, ceilPowerOfTwo(t.Depth)), max(lanes, ceilPowerOfTwo(t.Cols))
	rows := min(allRows, max(lanes, area/min(allCols, width)))
	cols := min(allCols, area/rows)
	rows, cols = j.tunable("TILE_ROWS", rows, powersOfTwo(4096)...), j.tunable("TILE_COLS", cols, powersOfTwo(4096)...)
	groupSize := j.tunable("TILE_GROUP_SIZE", min(j.groupSize(256), max(1, rows*cols/lanes)), powersOfTwo(j.device.MaxGroupSize)...)

	k.DefineSheets(t)
	k.Define(gen.FromVariant, "HAS_TAIL", t.Cols%lanes != 0)
	k.Define(gen.FromVariant, "TILE_ROWS", rows)
	k.Define(gen.FromVariant, "TILE_COLS", cols)
	k.Define(gen.FromVariant, "TILE_GROUP_SIZE", groupSize)
	for i, through := range tiled {
		if through {
			k.ColumnLoader(sourceNames[i], j.sources[i], t)
		}
	}
	j.launch.Grid = device.Grid{Groups: t.Sheets() * ceilDiv(t.Depth, rows) * ceilDiv(t.Cols, cols), GroupSize: groupSize}
	j.finish(k, t.Space, tiled, "transpose.cl")
}
