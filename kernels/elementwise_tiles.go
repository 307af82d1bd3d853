package kernels

import (
	"slices"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/op"
)

const (
	tileBytes        = 16 << 10
	mostTileElements = 8192
	sectorBytes      = 32
	// The longest row and column that are worth joining to the next.
	shortRow, shortColumn = 40, 128
	// mostPasses bounds the vectors that a work-item holds.
	mostPasses = 10
)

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

// tiling is how transpose.cl cuts sheets. Its terms are tile.cl's.
type tiling struct {
	gen.Transposition
	lanes, rows, cols, groupSize int64
	joinedRows, joinedColumns    bool
}

func (j elementwiseJob) planTiles(lanes int64, sheets gen.Transposition, tiled [2]bool) {
	joins := func(side string, line, other, short int64, adjoins bool) bool {
		_, overridden := j.override(side)
		return !overridden && !j.onCPU() && adjoins && line <= short && line%lanes != 0 && other > max(line, shortRow)
	}
	t := tiling{Transposition: sheets}
	t.joinedRows = joins("TILE_COLS", t.Cols, t.Depth, shortRow, t.RowsAdjoin)
	t.joinedColumns = !t.joinedRows && joins("TILE_ROWS", t.Depth, t.Cols, shortColumn, t.ColumnsAdjoin)
	if !t.joinedRows && !t.joinedColumns {
		lanes = min(lanes, ceilPowerOfTwo(t.Cols), ceilPowerOfTwo(t.Depth))
	}
	var k *gen.Kernel
	k, t.lanes = j.newKernel(lanes)
	var elementBytes int64
	for i, through := range tiled {
		if through {
			elementBytes += j.sources[i].Type.Size()
			k.ColumnLoader(sourceNames[i], j.sources[i], sheets)
		}
	}
	j.sizeTile(&t, elementBytes)

	// A GPU splits an unaligned store into strided ones. A CPU does not mind.
	space, skewed := t.Space, t.Cols%t.lanes != 0 && !j.onCPU()
	if skewed {
		space = gen.Flat(j.out)
	}
	k.DefineSheets(sheets)
	k.Define(gen.FromVariant, "SKEWED_ROWS", skewed)
	k.Define(gen.FromVariant, "JOINED_ROWS", t.joinedRows && skewed)
	k.Define(gen.FromVariant, "JOINED_COLUMNS", t.joinedColumns)
	k.Define(gen.FromVariant, "HAS_TAIL", t.Cols%t.lanes != 0)
	k.Define(gen.FromVariant, "TILE_ROWS", t.rows)
	k.Define(gen.FromVariant, "TILE_COLS", t.cols)
	k.Define(gen.FromVariant, "TILE_GROUP_SIZE", t.groupSize)
	j.launch.Grid = device.Grid{Groups: t.Sheets() * ceilDiv(t.Depth, t.rows) * ceilDiv(t.Cols, t.cols), GroupSize: t.groupSize}
	j.finish(k, space, tiled, "transpose.cl")
}

// sizeTile takes elementBytes of local memory for each position.
func (j elementwiseJob) sizeTile(t *tiling, elementBytes int64) {
	// Narrow, unaligned elements take much arithmetic, which a few busy work-items share better.
	bytes, groupSize := int64(tileBytes), j.groupSize(256)
	if elementBytes <= 2 && (t.Cols%t.lanes != 0 || t.Depth%t.lanes != 0) {
		bytes, groupSize = tileBytes/2, j.groupSize(128)
	}
	// The tile is about square. Where rows start inside a memory sector it is wide instead,
	// since each end of a tile's row then costs a partial write.
	area, width := floorPowerOfTwo(min(bytes/elementBytes, mostTileElements)), int64(64)
	if size := j.out.Type.Size(); t.Cols*size%sectorBytes != 0 {
		width = 256 / min(size, 2)
	}
	height := min(ceilPowerOfTwo(t.Depth), area/min(ceilPowerOfTwo(t.Cols), width))
	width = area / height
	// Unaligned columns waste part of a sector at each end, so they are as long as a narrow sheet allows.
	if t.Depth%t.lanes != 0 && 2*height*t.Cols <= area+area/4 {
		height *= 2
	}
	for t.joinedColumns && t.Depth*width*elementBytes > j.device.LocalBytes*2/3 {
		width /= 2
	}
	side := func(name string, total, most int64, joined bool) int64 {
		if joined {
			return total
		}
		return j.tunable(name, evenShare(total, most, t.lanes), tileSides(total, t.lanes)...)
	}
	t.rows, t.cols = side("TILE_ROWS", t.Depth, height, t.joinedColumns), side("TILE_COLS", t.Cols, width, t.joinedRows)
	vectors := t.rows * t.cols / t.lanes
	groupSize = min(floorPowerOfTwo(vectors), j.groupSize(max(groupSize, ceilPowerOfTwo(ceilDiv(vectors, mostPasses)))))
	t.groupSize = j.tunable("TILE_GROUP_SIZE", groupSize, powersOfTwo(j.device.MaxGroupSize)...)
}

// evenShare cuts total into pieces of about most, as evenly as whole vectors allow.
// Among many pieces a short last one costs little, and powers of two are cheaper to index.
func evenShare(total, most, lanes int64) int64 {
	if total > 8*most {
		return max(most, lanes)
	}
	return roundUp(ceilDiv(total, max(1, ceilDiv(total-most/4, most))), lanes)
}

func tileSides(total, lanes int64) (sides []int64) {
	for _, most := range powersOfTwo(mostTileElements) {
		sides = append(sides, max(most, lanes), evenShare(total, most, lanes))
	}
	slices.Sort(sides)
	return slices.Compact(sides)
}
