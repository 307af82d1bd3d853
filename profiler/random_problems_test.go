package profiler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"gputop/kernels/op"
	"gputop/profiler"
)

var (
	allTypes       = []string{"f32", "f16", "bf16", "i8", "u8", "i16", "u16", "i32", "u32", "i64"}
	allActivations = []string{
		"abs", "negative", "sign", "square", "sqrt", "exp", "log", "tanh", "floor", "ceil", "round", "relu", "relu:0.1",
		"clip:-2:3", "clip:-0.5:1.25", "linear:0.7:-0.2", "pow:1.5:2", "pow:0.5:0.75", "elu:0.9", "sigmoid", "swish:1.3", "softplus:2",
		"mish", "gelu", "gelu_tanh", "hardsigmoid:0.2:0.4", "hardswish",
	}
	allBinaryAlgs = []string{"add", "sub", "mul", "div", "min", "max", "eq", "ne", "lt", "le", "gt", "ge"}
)

// sliceDepths has the variants that split K, with the most of K that one of their slices takes.
var sliceDepths = map[string]int64{"hopper": 128, "mma": 64, "tiled": 8, "gemv": 16}

// hopperTilings are turns, rows and columns.
var hopperTilings = []string{"1 64 32", "1 64 256", "1 128 64", "1 128 256", "1 192 192", "1 256 128", "2 64 64", "2 64 256", "2 128 192", "2 192 128"}

func hopperTiling(tiling string) []string {
	f := strings.Fields(tiling)
	return []string{"WGMMA_TURNS=" + f[0], "WGMMA_TILE_M=" + f[1], "WGMMA_TILE_N=" + f[2]}
}

// dice makes random problems. No dimension passes largest.
type dice struct {
	*rand.Rand
	largest int64
}

func newDice(stream uint64, largest int64) dice {
	return dice{rand.New(rand.NewPCG(*seed, stream)), largest}
}

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// size favours the sizes next to a tile's edge.
func (d dice) size() int64 {
	if size := int64(1)<<d.IntN(9) + d.Int64N(3) - 1; size >= 1 && size <= d.largest && d.IntN(3) > 0 {
		return size
	}
	return 1 + d.Int64N(d.largest)
}

func (d dice) broadcastOf(shape op.Shape) op.Shape {
	smaller := slices.Clone(shape[d.IntN(len(shape)):])
	for i := range smaller {
		if d.IntN(2) == 0 {
			smaller[i] = 1
		}
	}
	return smaller
}

func (d dice) step(result op.Shape) string {
	shape := d.pick("full", "scalar", "channel", d.broadcastOf(result).String())
	switch d.IntN(6) {
	case 0, 1:
		return d.pick(allActivations...)
	case 2:
		return d.pick(allBinaryAlgs...) + ":" + shape + ":" + d.pick(allTypes...)
	case 3:
		return d.pick("bias", "bias:i32", "scale", "add", "prelu:"+shape)
	case 4:
		return d.pick("sum", "sum:0.5", "convert:"+d.pick(allTypes...))
	}
	return d.pick("quantize:i8:"+shape, "quantize:u8", "convert:i32,quantize_down:5:3:2")
}

func (d dice) chain(result op.Shape) string {
	var steps []string
	for range 1 + d.IntN(3) {
		steps = append(steps, d.step(result))
	}
	return " --post " + strings.Join(steps, ",")
}

func (d dice) gemm(variant string) profiler.Request {
	m, n, k, options := d.size(), d.size(), d.size(), []string{variant}
	if variant == "gemv" {
		*[]*int64{&m, &n}[d.IntN(2)] = 1 + d.Int64N(8)
	}
	if depth, splits := sliceDepths[variant]; splits && d.IntN(2) == 0 {
		k, options = k+3*depth, append(options, "SPLIT_K="+d.pick("2", "3", "4"))
	}
	problem, result := fmt.Sprintf("gemm %dx%dx%d --trans %s", m, n, k, d.pick("nn", "nt", "tn", "tt")), op.Shape{m, n}
	if variant == "mmad" || d.IntN(3) == 0 {
		problem += fmt.Sprintf(" --dt %s:%s:%s", d.pick("i8", "u8"), d.pick("i8", "u8"), d.pick(allTypes...))
		problem += " --zero-points " + d.pick("0:0", "0:0", "7:0", "0:9", "100:3")
	} else {
		input := d.pick("f16", "bf16")
		if variant != "hopper" && variant != "mma" {
			input = d.pick(input, "f32")
		}
		problem += fmt.Sprintf(" --dt %[1]s:%[1]s:%s", input, d.pick(input, "f32", d.pick(allTypes...)))
	}
	if d.IntN(2) == 0 {
		batch := op.Shape{2, 1, 3, 2}[d.IntN(4):]
		problem += " --batch " + d.pick(batch.String()+":"+d.broadcastOf(batch).String(), d.broadcastOf(batch).String()+":"+batch.String())
		result = slices.Concat(batch, result)
	}
	if d.IntN(3) == 0 {
		problem += " --alpha 0.75 --beta -1.5 --c " + d.pick("full", "channel:f32", d.broadcastOf(result).String()+":i8")
	}
	return check(problem+d.pick("", " --prepacked")+d.chain(result), append(options, d.tunables(variant)...)...)
}

func (d dice) tunables(variant string) (options []string) {
	switch variant {
	case "reshaped":
		options = append(options, "M0="+d.pick("1", "2", "3", "4", "8"), "N0="+d.pick("2", "3", "4", "8", "16"), "K0="+d.pick("2", "3", "4", "8", "16"),
			"V0="+d.pick("1", "2", "3"), "H0="+d.pick("1", "2", "5"), "LHS_INTERLEAVE="+d.pick("0", "1"), "RHS_INTERLEAVE="+d.pick("0", "1"), "LHS_TRANSPOSE="+d.pick("0", "1"))
	case "mmad":
		options = append(options, "SUB_GROUP_SIZE="+d.pick("8", "16"), "TILE_NUM="+d.pick("1", "2"))
	case "tiled":
		options = append(options, "BLOCK_M="+d.pick("64", "128"), "BLOCK_N="+d.pick("64", "128"), "BLOCK_K=8")
	case "hopper":
		options = hopperTiling(d.pick(hopperTilings...))
	case "mma":
		options = append(options, "MMA_TILE_M="+d.pick("64", "128"), "MMA_TILE_N="+d.pick("64", "128"))
	case "gemv":
		options = append(options, "GEMV_GROUP_SIZE="+d.pick("8", "32"), "GEMV_TEAM="+d.pick("1", "2", "8"), "GEMV_UNROLL="+d.pick("1", "4"))
	}
	return options
}

func (d dice) layout(rank int) string {
	var tag []byte
	for _, dim := range d.Perm(rank) {
		tag = append(tag, byte('a'+dim))
	}
	letters := d.pick("abx", "abx", string(tag))
	if rank == 1 {
		return letters + d.pick("", "4a")
	}
	return letters + d.pick("", "", "", "16b", "8b", "16a16b", "4a4b", "32a16b", "3b", "2b4a2b")
}

func (d dice) elementwise() profiler.Request {
	var shape op.Shape
	for rank := 1 + d.IntN(op.MaxRank); len(shape) < rank; {
		size := min(d.size(), max(2, 20*d.largest/shape.Elements()))
		if d.IntN(2) == 0 && size > 16 {
			size -= size % 16
		}
		shape = append(shape, size)
	}
	types, layouts := d.pick(allTypes...)+":"+d.pick(allTypes...), d.layout(len(shape))+":"+d.layout(len(shape))
	problem := "reorder " + shape.String()
	switch d.IntN(4) {
	case 0:
		problem = fmt.Sprintf("activation %s --alg %s", shape, d.pick(allActivations...))
	case 1, 2:
		smaller := shape
		if d.IntN(3) > 0 {
			smaller = d.broadcastOf(shape)
		}
		sides, own := []op.Shape{smaller, shape}, d.layout(len(smaller))
		types, layouts = d.pick(allTypes...)+":"+types, own+":"+layouts
		if d.IntN(3) > 0 {
			slices.Reverse(sides)
			layouts = d.layout(len(shape)) + ":" + own + ":" + d.layout(len(shape))
		}
		problem = fmt.Sprintf("binary %s %s --alg %s --scales %s", sides[0], sides[1], d.pick("select", d.pick(allBinaryAlgs...), "add", "mul"), d.pick("1:1", "0.5:-3"))
	}
	return check(problem + " --dt " + types + " --layout " + layouts + d.chain(shape))
}

// rearrangement has about that many elements, and forces boxes, often small ones, between two layouts.
func (d dice) rearrangement(elements int64) profiler.Request {
	shape := make(op.Shape, 2+d.IntN(3))
	for i, dim := range d.Perm(len(shape)) {
		shape[dim] = max(2, min(d.size(), elements))
		if i == len(shape)-1 {
			shape[dim] = max(2, elements+d.Int64N(3))
		}
		elements /= shape[dim]
	}
	var from, to, third string
	for sameOrder := true; sameOrder || strings.Contains(from+to+third, "3"); {
		from, to, third = d.layout(len(shape)), d.layout(len(shape)), d.layout(len(shape))
		plain := strings.NewReplacer("abx", "abcd"[:len(shape)])
		sameOrder = plain.Replace(from) == plain.Replace(to)
	}
	own := d.pick("i8", "u8", "f16", d.pick(allTypes...))
	types := own + ":" + d.pick(own, own, d.pick(allTypes...))
	problem := fmt.Sprintf("reorder %s --dt %s --layout %s:%s", shape, types, from, to)
	if d.IntN(3) == 0 {
		first := d.broadcastOf(shape)
		first = append(slices.Repeat(op.Shape{1}, len(shape)-len(first)), first...)
		problem = fmt.Sprintf("binary %s %s --alg sub --dt %s:%s --layout %s:%s:%s", d.pick(shape.String(), first.String()), shape, d.pick(allTypes...), types, d.pick(from, to, third), from, to)
	}
	options := []string{"boxed", "BOX_LOCAL_KIB=" + d.pick("2", "4", "16")}
	if d.IntN(3) == 0 {
		options = append(options, "NVECT="+d.pick("1", "2", "4", "16"), "BOX_GROUP_SIZE="+d.pick("32", "64", "256"), "INDEX_T="+d.pick("uint", "ulong"))
	}
	return fusedOnly(check(problem+d.pick("", d.chain(shape)), options...))
}

// mostlyFused runs every third problem unfused too. Unfused steps are kernels that other
// problems test in their own right, and each costs a build.
func mostlyFused(count int, next func(i int) profiler.Request) (requests []profiler.Request) {
	for i := range count {
		request := next(i)
		if i%3 != 0 {
			request = fusedOnly(request)
		}
		requests = append(requests, request)
	}
	return requests
}
