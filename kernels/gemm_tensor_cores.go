package kernels

import (
	"fmt"
	"math"
	"slices"

	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

const (
	// Asynchronous copies want rows that start at multiples of this many bytes.
	copyAlignment = 16
	// An operand that meets this many of the other's lines is read often enough to repay aligning it.
	manyLines = 4096
)

var ptxTypes = map[op.Type]string{op.F16: "f16", op.BF16: "bf16", op.I8: "s8", op.U8: "u8"}

func (j gemmJob) tensorCoreRefusal() string {
	switch {
	case j.a.Type == op.F32:
		return "would round f32 inputs to the tensor cores' 19 bits"
	case j.accumulatesInHalf():
		return noHalfSums
	case max(j.M, j.N, j.K, j.tiles(64, 32)) > math.MaxInt32/2:
		return "counts rows, columns and tiles in 30 bits"
	}
	return ""
}

// noteFallback says so where a probe that failed keeps a problem off the best tensor cores.
func (j gemmJob) noteFallback(chosen string) {
	if j.options.Variant != "" || j.tensorCoreRefusal() != "" || chosen == "gemv" || chosen == "ref" {
		return
	}
	for _, path := range []struct {
		variant, refusal string
		expected         bool
	}{{"hopper", j.hopperRefusal(), j.device.ComputeCapability == 90}, {"mma", j.mmaRefusal(), j.device.ComputeCapability >= 80}} {
		if path.variant == chosen {
			return
		}
		if path.expected {
			j.plan.Notes = append(j.plan.Notes, fmt.Sprintf("the GEMM fell back to the slower %s kernel: %s %s", chosen, path.variant, path.refusal))
		}
	}
}

// copyable is an operand as the tensor cores can take it.
type copyable struct {
	op.Tensor
	alongK bool
}

func (c copyable) pitch() int64 { return gen.Rows(c.Tensor).Cols }

func (j gemmJob) planCopyables() (a, b copyable) {
	return j.planCopyable(j.a, !j.TransA, j.N), j.planCopyable(j.b, j.TransB, j.M)
}

// planCopyable repacks an operand unless its rows are aligned and, if it has 8 bits, run along K.
func (j gemmJob) planCopyable(operand op.Tensor, alongK bool, otherLines int64) copyable {
	size, alignment := operand.Type.Size(), int64(copyAlignment)
	if j.preparedOnce(operand) || otherLines >= manyLines && j.multiplications() > 1e10 {
		alignment = gen.SectorBytes
	}
	turn := !alongK && size == 1
	if !turn && gen.Rows(operand).Cols*size%alignment == 0 {
		return copyable{operand, alongK}
	}
	packed := operand
	packed.Name, packed.Axes = "packed_"+operand.Name, slices.Clone(operand.Axes)
	last := len(packed.Axes) - 1
	if turn {
		slices.Reverse(packed.Axes[last-1:])
	}
	bytes := packed.Axes[last].Size * size
	packed.Axes[last].Size = ints.RoundUp(bytes, min(max(ints.CeilPowerOfTwo(bytes), copyAlignment), gen.CacheLineBytes)) / size
	gen.Restride(packed.Axes)
	pack := j.packing(operand, packed)
	pack.launch.Setup = j.preparedOnce(operand)
	j.planBest(pack)
	return copyable{packed, alongK || turn}
}

func (c copyable) describe(k *gen.Kernel, prefix string) {
	k.Define(gen.FromLayout, prefix+"_ALONG_K", c.alongK)
	k.Define(gen.FromLayout, prefix+"_PITCH", c.pitch())
}

// sumRegister is inline PTX's name for the kind of register that holds a sum.
func (j gemmJob) sumRegister() string {
	if j.Accumulator == op.I32 {
		return `"r"`
	}
	return `"f"`
}

// strips is how a kernel's sums lie in registers.
type strips struct {
	cols int64
	// crowded sums leave few registers, and overlapped ones are finished during another multiply.
	crowded, overlapped bool
}

// newFragmentKernel starts a kernel that ends in fragments.cl.
func (j gemmJob) newFragmentKernel(s strips) *gen.Kernel {
	// Odd widths would send wide vectors down the slow, unaligned path.
	lanes := min(8, 16/j.written().Type.Size())
	for j.N%lanes != 0 {
		lanes /= 2
	}
	lanes = j.tunable("EPILOGUE_LANES", lanes, 1, 2, 4, 8)

	// Unrolling frees each piece's registers as it goes, and lets loads from memory start
	// earlier. Only a short chain builds quickly that way.
	chain := j.chainCost()
	unrolled := lanes >= 4 && (chain.isNothing() || s.overlapped && !s.crowded && chain.streamed > 0 && chain.work <= 6)
	// A wider piece has more loads in flight, if there are registers for them.
	cols, widths := int64(32), slices.DeleteFunc([]int64{32, 64, 128}, func(cols int64) bool { return s.cols%cols != 0 })
	if !s.crowded && lanes >= 4 && len(widths) > 1 && chain.operandBytes <= map[bool]int64{false: 2, true: 4}[unrolled] {
		cols = 64
	}
	k := j.newKernel(lanes)
	k.Define(gen.FromTypes, "ELEMENT_BYTES", j.a.Type.Size())
	k.Define(gen.FromTypes, "SUM_REGISTER", j.sumRegister())
	k.Define(gen.FromVariant, "EPILOGUE_LANES", lanes)
	k.Define(gen.FromVariant, "EPILOGUE_COLS", j.tunable("EPILOGUE_COLS", cols, widths...))
	k.Define(gen.FromVariant, "EPILOGUE_UNROLLED", j.tunable("EPILOGUE_UNROLLED", map[bool]int64{true: 1}[unrolled], 0, 1))
	return k
}
