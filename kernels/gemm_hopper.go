package kernels

import (
	"fmt"
	"strings"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/op"
)

const (
	// The driver reports 48 KiB of local memory, but a static array may take nearly all of
	// a multiprocessor's.
	hopperRingBytes  = 224 << 10
	hopperSliceBytes = 128
	mostHopperStages = 16
	registersPerUnit = 64 << 10
)

func (j gemmJob) hopperRefusal() string {
	switch {
	case j.device.ComputeCapability != 90:
		return "needs an NVIDIA Hopper GPU"
	case !j.device.Has(featureWGMMA):
		return "needs wgmma, which this driver would not build from OpenCL"
	}
	return j.tensorCoreRefusal()
}

func (j gemmJob) planHopper() {
	a, b := j.planCopyables()
	t := j.chooseHopperTiling(a, b)
	j.parts, j.prefetches = t.parts, true
	defineBoxes := func(k *gen.Kernel) {
		k.Define(gen.FromVariant, "WGMMA_TILE_M", t.m)
		k.Define(gen.FromVariant, "WGMMA_TILE_N", t.n)
		k.Define(gen.FromVariant, "A_LINES", t.aLines)
		k.Define(gen.FromLayout, "A_BOX_WIDTH", boxWidth(a, t.m))
		k.Define(gen.FromLayout, "B_BOX_WIDTH", boxWidth(b, t.n))
	}
	maps := j.planTensorMaps(a, b, defineBoxes)

	k := j.newFragmentKernel(strips{cols: t.n, crowded: t.isCrowded() || t.team() == 3, overlapped: t.turns == 2})
	defineBoxes(k)
	k.Define(gen.FromVariant, "WGMMA_TURNS", t.turns)
	k.Define(gen.FromVariant, "WGMMA_SLICES", t.slices)
	k.Define(gen.FromVariant, "TRADES_REGISTERS", t.team()*t.turns > 1 && t.sums() >= 64)
	k.Define(gen.FromVariant, "WGMMA_TEAM", t.team())
	k.Define(gen.FromVariant, "WGMMA_STAGES", j.tunable("WGMMA_STAGES", j.usualStages(t), upTo(t.mostStages())[1:]...))
	k.Pass(gen.FromTypes, "maps", maps)
	j.passOperands(k, a.Tensor, b.Tensor)
	j.generateWGMMA(k, t.n, a, b)
	grid := device.Grid{Groups: min(j.tiles(t.m, t.n)*j.parts, j.device.ComputeUnits), GroupSize: (t.team()*t.turns + 1) * 128}
	// Warpgroups can trade registers only if the compiler is told how many they start with.
	j.addMain("hopper", k, grid, fmt.Sprintf("-cl-nv-maxrregcount=%d", min(248, registersPerUnit/grid.GroupSize/8*8)))
}

// boxWidth is how many lines of an operand that runs across K one copy takes, or 0 for one along K.
func boxWidth(operand copyable, lines int64) int64 {
	switch {
	case operand.alongK:
		return 0
	case lines%64 == 0:
		return 64
	}
	return 32
}

func (j gemmJob) planTensorMaps(a, b copyable, defineBoxes func(*gen.Kernel)) op.Tensor {
	maps := op.Plain("tensor_maps", op.U32, op.Shape{2, 32})
	k := j.newKernel(1)
	defineBoxes(k)
	k.Define(gen.FromTypes, "ELEMENT_BYTES", a.Type.Size())
	for i, operand := range []copyable{a, b} {
		operand.describe(k, "AB"[i:i+1])
		k.Define(gen.FromProblem, "AB"[i:i+1]+"_BATCHES", batches(operand.Tensor))
	}
	j.passOperands(k, a.Tensor, b.Tensor)
	k.Pass(gen.FromTypes, "maps", maps)
	j.add(Launch{Name: maps.Name, Variant: "hopper", Role: RoleHelper, Output: maps, Grid: gridOf(1, 1), Setup: true}, k, "tensor_maps.cl")
	return maps
}

// generateWGMMA writes the one instruction, which names each of its sums as an operand.
func (j gemmJob) generateWGMMA(k *gen.Kernel, n int64, a, b copyable) {
	transposed := map[bool]int{true: 0, false: 1}
	shape := fmt.Sprintf("m64n%dk16.f32.%s.%s", n, ptxTypes[a.Type], ptxTypes[b.Type])
	flags := fmt.Sprintf("1,1,1,%d,%d", transposed[a.alongK], transposed[b.alongK])
	if j.Accumulator == op.I32 {
		shape, flags = fmt.Sprintf("m64n%dk32.s32.%s.%s", n, ptxTypes[a.Type], ptxTypes[b.Type]), "1"
	}
	var registers, operands []string
	for i := range n / 2 {
		registers = append(registers, fmt.Sprintf("%%%d", i))
		operands = append(operands, fmt.Sprintf(`"+" SUM_REGISTER(sums[%d])`, i))
	}
	k.Line("INLINE void wgmma(ACCUMULATOR_TYPE *sums, ulong a, ulong b) {")
	k.Line(`  asm volatile("wgmma.mma_async.sync.aligned.%s {%s},%%%d,%%%d,%s;"`, shape, strings.Join(registers, ","), n/2, n/2+1, flags)
	k.Line(`               : %s : "l"(a), "l"(b));`, strings.Join(operands, ", "))
	k.Line("}\n")
}
