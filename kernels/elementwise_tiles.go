package kernels

import (
	"slices"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

const (
	tileBytes        = 16 << 10
	mostTileElements = 8192
	usualTileCols    = 64
)

// findTransposition also says which sources go through the tile: those laid out like the
// first one that needs to.
func (j elementwiseJob) findTransposition() (t gen.Transposition, tiled [2]bool, found bool) {
	var first op.Tensor
	for i, source := range j.valueSources() {
		if found {
			tiled[i] = slices.Equal(source.Axes, first.Axes) && !j.isBroadcast(source)
		} else if t, found = gen.FindTransposition(source, j.out); found {
			first, tiled[i] = source, true
		}
	}
	return t, tiled, found
}

// fillsTiles reports whether sheets are large, with sides that are powers of two. On a GPU other sides
// cost a tile up to a third of its speed, and small sheets far more.
func (j elementwiseJob) fillsTiles(sheets gen.Transposition, source op.Tensor) bool {
	area := sheets.Cols * sheets.Depth
	return area == ints.FloorPowerOfTwo(area) && min(sheets.Cols, sheets.Depth) >= j.vectorLanes() && area*source.Type.Size() >= tileBytes/4
}

func (j elementwiseJob) planTiles(lanes int64, sheets gen.Transposition, tiled [2]bool) {
	k, lanes := j.newKernel(min(lanes, ints.CeilPowerOfTwo(sheets.Cols), ints.CeilPowerOfTwo(sheets.Depth)))
	var elementBytes int64
	for i, through := range tiled {
		if through {
			elementBytes += j.sources[i].Type.Size()
			k.ColumnLoader(sourceNames[i], j.sources[i], sheets)
		}
	}
	area := ints.FloorPowerOfTwo(min(tileBytes/elementBytes, mostTileElements))
	height := min(ints.CeilPowerOfTwo(sheets.Depth), area/min(ints.CeilPowerOfTwo(sheets.Cols), usualTileCols))
	rows := j.tunable("TILE_ROWS", evenShare(sheets.Depth, height, lanes), tileSides(sheets.Depth, lanes)...)
	cols := j.tunable("TILE_COLS", evenShare(sheets.Cols, area/height, lanes), tileSides(sheets.Cols, lanes)...)
	groupSize := j.tunable("TILE_GROUP_SIZE", j.groupSize(min(256, ints.FloorPowerOfTwo(rows*cols/lanes))), powersOfTwo(j.device.MaxGroupSize)...)

	k.DefineSheets(sheets)
	k.Define(gen.FromVariant, "HAS_TAIL", sheets.Cols%lanes != 0)
	k.Define(gen.FromVariant, "TILE_ROWS", rows)
	k.Define(gen.FromVariant, "TILE_COLS", cols)
	k.Define(gen.FromVariant, "TILE_GROUP_SIZE", groupSize)
	j.launch.Grid = device.Grid{Groups: sheets.Sheets() * ints.CeilDiv(sheets.Depth, rows) * ints.CeilDiv(sheets.Cols, cols), GroupSize: groupSize}
	j.finish(k, sheets.Space, sheets.Space, tiled, "transpose.cl")
}

// evenShare cuts total into pieces of about most, as evenly as whole vectors allow.
// Among many pieces a short last one costs little, and powers of two are cheaper to index.
func evenShare(total, most, lanes int64) int64 {
	if total > 8*most {
		return max(most, lanes)
	}
	return ints.RoundUp(ints.CeilDiv(total, max(1, ints.CeilDiv(total-most/4, most))), lanes)
}

func tileSides(total, lanes int64) (sides []int64) {
	for _, most := range powersOfTwo(mostTileElements) {
		sides = append(sides, max(most, lanes), evenShare(total, most, lanes))
	}
	slices.Sort(sides)
	return slices.Compact(sides)
}
