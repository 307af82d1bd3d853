package kernels

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/op"
)

const (
	// The driver reports 48 KiB of local memory, but a static array may take nearly all of
	// a multiprocessor's.
	hopperRingBytes = 200 << 10
	sliceBytes      = 128
	// The copy engine wants rows that start at multiples of this many bytes.
	copyAlignment = 16
)

func (j gemmJob) hopperRefusal() string {
	switch {
	case j.device.ComputeCapability != 90:
		return "needs an NVIDIA Hopper GPU"
	case !j.device.Has(featureWGMMA):
		return "needs wgmma, which this driver would not build from OpenCL"
	case j.a.Type == op.F32:
		return "would round f32 inputs to the tensor cores' 19 bits"
	case j.Accumulator == op.F16:
		return "does not accumulate in f16"
	case max(j.M, j.N, j.K, batches(j.out)*ceilDiv(j.M, 64)*ceilDiv(j.N, 64)) > math.MaxInt32/2:
		return "counts rows, columns and tiles in 30 bits"
	}
	return ""
}

// hopperTile minimises the time of the busiest multiprocessor. A slice costs its products
// or, for a small tile, the copying of its rows.
func (j gemmJob) hopperTile() (m, n int64) {
	best := math.Inf(1)
	for _, tile := range [][2]int64{{128, 256}, {128, 128}, {64, 256}, {128, 64}, {64, 128}, {64, 64}} {
		waves := ceilDiv(j.hopperTiles(tile[0], tile[1]), j.device.ComputeUnits)
		if cost := float64(waves) * float64(max(tile[0]*tile[1], 80*(tile[0]+tile[1]))); cost < best {
			m, n, best = tile[0], tile[1], cost
		}
	}
	return j.tunable("WGMMA_TILE_M", m, 64, 128), j.tunable("WGMMA_TILE_N", n, 64, 128, 256)
}

func (j gemmJob) hopperTiles(m, n int64) int64 {
	return ceilDiv(j.M, m) * ceilDiv(j.N, n) * batches(j.out)
}

func (j gemmJob) planHopper() {
	a, aAlongK := j.planCopyable(j.a, !j.TransA)
	b, bAlongK := j.planCopyable(j.b, j.TransB)
	m, n := j.hopperTile()
	start := func(lanes int64) *gen.Kernel {
		k := j.newKernel(lanes)
		k.Define(gen.FromTypes, "ELEMENT_BYTES", a.Type.Size())
		k.Define(gen.FromLayout, "A_ALONG_K", aAlongK)
		k.Define(gen.FromLayout, "B_ALONG_K", bAlongK)
		k.Define(gen.FromVariant, "WGMMA_TILE_M", m)
		k.Define(gen.FromVariant, "WGMMA_TILE_N", n)
		return k
	}

	maps := op.Plain("tensor_maps", op.U32, op.Shape{2, 32})
	k := start(1)
	j.passOperands(k, a, b)
	k.Pass(gen.FromTypes, "maps", maps)
	for i, t := range []op.Tensor{a, b} {
		k.Define(gen.FromLayout, "AB"[i:i+1]+"_PITCH", gen.Rows(t).Cols)
		k.Define(gen.FromProblem, "AB"[i:i+1]+"_BATCHES", batches(t))
	}
	j.add(Launch{Name: maps.Name, Variant: "hopper", Role: RoleHelper, Output: maps, Grid: gridOf(1, 1), Setup: true}, k, "tensor_maps.cl")

	// Odd widths would send wide vectors down the slow, unaligned path.
	lanes := min(8, 16/j.out.Type.Size())
	for lanes > 2 && j.N%lanes != 0 {
		lanes /= 2
	}
	lanes = j.tunable("WGMMA_LANES", lanes, 2, 4, 8)
	mostStages := min(8, hopperRingBytes/((m+n)*sliceBytes))
	k = start(lanes)
	k.Define(gen.FromVariant, "WGMMA_LANES", lanes)
	k.Define(gen.FromVariant, "WGMMA_STAGES", j.tunable("WGMMA_STAGES", mostStages, upTo(mostStages)[1:]...))
	k.Define(gen.FromVariant, "WGMMA_PRELOAD", j.tunable("WGMMA_PRELOAD", 32/lanes, powersOfTwo(n/2/lanes)...))
	k.Pass(gen.FromTypes, "maps", maps)
	j.passOperands(k, a, b)
	j.generateWGMMA(k, n, aAlongK, bAlongK)
	j.addMain("hopper", k, device.Grid{Groups: min(j.hopperTiles(m, n), j.device.ComputeUnits), GroupSize: 2*m + 32}, "")
}

// planCopyable repacks an operand that the tensor cores cannot take as it is: its rows must
// be aligned, and 8-bit ones must run along K.
func (j gemmJob) planCopyable(operand op.Tensor, alongK bool) (op.Tensor, bool) {
	turn := !alongK && operand.Type.Size() == 1
	perRow := copyAlignment / operand.Type.Size()
	if !turn && gen.Rows(operand).Cols%perRow == 0 {
		return operand, alongK
	}
	packed := operand
	packed.Name, packed.Axes = "packed_"+operand.Name, slices.Clone(operand.Axes)
	last := len(packed.Axes) - 1
	if turn {
		slices.Reverse(packed.Axes[last-1:])
	}
	packed.Axes[last].Size = ceilDiv(packed.Axes[last].Size, perRow) * perRow
	stride := int64(1)
	for i := last; i >= 0; i-- {
		packed.Axes[i].Stride = stride
		stride *= packed.Axes[i].Size
	}
	j.planBest(elementwiseJob{
		planner: j.planner, kind: op.Reorder, sources: []op.Tensor{operand}, exact: !operand.Type.IsFloat(), out: packed,
		launch: Launch{Name: "pack_" + operand.Name, Role: RoleHelper, Setup: j.preparedOnce(operand)},
	})
	return packed, alongK || turn
}

// generateWGMMA writes the one instruction, which names each of its sums as an operand.
func (j gemmJob) generateWGMMA(k *gen.Kernel, n int64, aAlongK, bAlongK bool) {
	transposed := map[bool]int{true: 0, false: 1}
	constraint := `"+f"`
	shape := fmt.Sprintf("m64n%dk16.f32.%[2]s.%[2]s", n, j.a.Type)
	flags := fmt.Sprintf("1,1,1,%d,%d", transposed[aAlongK], transposed[bAlongK])
	if j.Accumulator == op.I32 {
		names := map[op.Type]string{op.I8: "s8", op.U8: "u8"}
		constraint, shape, flags = `"+r"`, fmt.Sprintf("m64n%dk32.s32.%s.%s", n, names[j.a.Type], names[j.b.Type]), "1"
	}
	k.Define(gen.FromTypes, "SUM_CONSTRAINT", constraint)
	var registers, operands []string
	for i := range n / 2 {
		registers = append(registers, fmt.Sprintf("%%%d", i))
		operands = append(operands, fmt.Sprintf("%s(sums[%d])", constraint, i))
	}
	k.Line("INLINE void wgmma(ACCUMULATOR_TYPE *sums, ulong a, ulong b) {")
	k.Line(`  asm volatile("wgmma.mma_async.sync.aligned.%s {%s},%%%d,%%%d,%s;"`, shape, strings.Join(registers, ","), n/2, n/2+1, flags)
	k.Line(`               : %s : "l"(a), "l"(b));`, strings.Join(operands, ", "))
	k.Line("}\n")
}
