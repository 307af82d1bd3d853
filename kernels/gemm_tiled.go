package kernels

import (
	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/op"
)

const tiledGroupSize = 256

func (j gemmJob) tiledRefusal() string {
	switch {
	case j.Accumulator == op.F16:
		return "does not accumulate in f16"
	case j.device.MaxGroupSize < tiledGroupSize:
		return "needs work-groups of 256"
	}
	return ""
}

func (j gemmJob) tiledPriority() (int, string) {
	if j.onCPU() {
		return 5, "local memory and barriers only slow a CPU down"
	}
	return 20, "shares operands through local memory"
}

func (j gemmJob) planTiled() {
	blocks := func(m, n int64) int64 { return ceilDiv(j.M, m) * ceilDiv(j.N, n) * batches(j.out) }
	// Large blocks reuse operands best, as long as there are enough to fill the device.
	m, n, depth := int64(128), int64(128), int64(16)
	if j.M <= 64 || blocks(m, n) < j.device.ComputeUnits {
		m = 64
	}
	if j.N <= 64 || blocks(m, n) < j.device.ComputeUnits {
		n = 64
	}
	if j.device.LocalBytes < 48<<10 {
		depth = 8
	}
	m, n, depth = j.tunable("BLOCK_M", m, 64, 128), j.tunable("BLOCK_N", n, 64, 128), j.tunable("BLOCK_K", depth, 8, 16)

	k := j.newKernel(4)
	k.Define(gen.FromVariant, "BLOCK_M", m)
	k.Define(gen.FromVariant, "BLOCK_N", n)
	k.Define(gen.FromVariant, "BLOCK_K", depth)
	for _, t := range []op.Tensor{asStored(j.a), asStored(j.b)} {
		k.Input(t.Name, t, gen.Rows(t))
	}
	j.addMain("tiled", k, device.Grid{Groups: blocks(m, n), GroupSize: tiledGroupSize}, "")
}
