package kernels

import (
	"strings"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/op"
)

// tinyProduct is the number of multiplications below which tiling does not pay.
const tinyProduct = 4096

// gemmJob is a GEMM's main stage.
type gemmJob struct {
	*planner
	op.Product
	a, b, out op.Tensor
	stage     op.Stage
}

var gemmVariants = []variant[gemmJob]{
	{"hopper", gemmJob.hopperRefusal, always[gemmJob](40, "runs on the tensor cores"), gemmJob.planHopper},
	{"mmad", gemmJob.mmadRefusal, always[gemmJob](30, "takes four 8-bit products at a time"), gemmJob.planMMAD},
	{"tiled", gemmJob.tiledRefusal, gemmJob.tiledPriority, gemmJob.planTiled},
	{"reshaped", gemmJob.halfRefusal, always[gemmJob](10, "needs no local memory, but packs both operands"), gemmJob.planReshaped},
	{"ref", gemmJob.halfRefusal, gemmJob.refPriority, gemmJob.planRef},
}

func (p *planner) planGEMM(stage op.Stage, out op.Tensor) {
	job := gemmJob{p, p.problem.Product, p.problem.Sources[0], p.problem.Sources[1], out, stage}
	var chosen *variant[gemmJob]
	chosen, p.plan.Choices, p.plan.Unsupported = choose(gemmVariants, job, p.options.Variant)
	if chosen != nil {
		job.planLineSums()
		chosen.plan(job)
	} else if refusal := job.halfRefusal(); refusal != "" {
		p.plan.Unsupported = "--acc f16 " + refusal
	}
}

func (j gemmJob) halfRefusal() string {
	if j.Accumulator == op.F16 && !j.device.Has(featureHalf) {
		return "needs half arithmetic, which this device's compiler lacks"
	}
	return ""
}

func (j gemmJob) multiplications() float64 { return float64(j.M) * float64(j.N) * float64(j.K) }

func batchShape(t op.Tensor) op.Shape { return append(op.Shape{1}, t.Shape[:len(t.Shape)-2]...) }

func batches(t op.Tensor) int64 { return batchShape(t).Elements() }

// asStored sees an operand as the rows that lie in memory, through all its batches.
func asStored(t op.Tensor) op.Tensor {
	cols := t.Axes[len(t.Axes)-1].Size
	return op.Plain(t.Name, t.Type, op.Shape{t.Stored() / cols, cols})
}

// sum is what the main loop hands to the epilogue.
func (j gemmJob) sum() gen.Value {
	if j.Accumulator == op.I32 {
		return gen.Integer(op.I32)
	}
	return gen.Float
}

func (j gemmJob) accumulatorType() string {
	if j.Accumulator == op.F16 {
		return "half"
	}
	return j.sum().CType()
}

// newKernel starts any kernel that works on the GEMM's operands.
func (j gemmJob) newKernel(lanes int64) *gen.Kernel {
	k := gen.New(lanes)
	k.Define(gen.FromProblem, "GEMM_M", j.M)
	k.Define(gen.FromProblem, "GEMM_N", j.N)
	k.Define(gen.FromProblem, "GEMM_K", j.K)
	k.Define(gen.FromProblem, "TRANSPOSE_INPUT0", j.TransA)
	k.Define(gen.FromProblem, "TRANSPOSE_INPUT1", j.TransB)
	return k
}

// addMain finishes a main kernel whose operands have been passed.
func (j gemmJob) addMain(name string, k *gen.Kernel, grid device.Grid, buildOptions string) {
	k.Define(gen.FromProblem, "GEMM_BATCHES", batches(j.out))
	results := gen.Flat(op.Plain("", op.F32, batchShape(j.out)))
	for _, t := range []op.Tensor{j.a, j.b} {
		prefix := strings.ToUpper(t.Name)
		own := results.Offset(op.Plain("", op.F32, batchShape(t)))
		k.Define(gen.FromLayout, prefix+"_BATCH(batch)", strings.ReplaceAll(own, "col", "batch"))
		k.Define(gen.FromTypes, prefix+"_VALUE(x)", j.sum().Decode(t.Type, "x"))
	}
	k.Define(gen.FromTypes, "ACCUMULATOR_TYPE", j.accumulatorType())
	k.Define(gen.FromTypes, "ACCUMULATE_IN_HALF", j.Accumulator == op.F16)
	k.Define(gen.FromTypes, "MAIN_VALUE_T", j.sum().CType())
	k.Epilogue(j.gemmEpilogue(j.stage, j.sum(), j.out))
	j.add(Launch{Name: "gemm_" + name, Variant: name, Role: RoleMain, Output: j.out, Grid: grid, BuildOptions: buildOptions}, k, "gemm_"+name+".cl")
}

func (p *planner) gemmEpilogue(stage op.Stage, in gen.Value, out op.Tensor) gen.Epilogue {
	e := gen.Epilogue{Space: gen.Rows(out), In: in, Steps: stage.Steps}
	if stage.Finish {
		e.Product = &p.problem.Product
		e.RowSums, e.ColumnSums = p.lineSums()
	}
	return e
}

func (j gemmJob) passOperands(k *gen.Kernel, a, b op.Tensor) {
	k.Pass(gen.FromTypes, "a", a)
	k.Pass(gen.FromTypes, "b", b)
}

func (j gemmJob) refPriority() (int, string) {
	if j.multiplications() < tinyProduct {
		return 50, "there are too few multiplications to tile"
	}
	return 0, "takes one work-item for each output"
}

func (j gemmJob) planRef() {
	k := j.newKernel(1)
	j.passOperands(k, j.a, j.b)
	j.addMain("ref", k, gridOf(j.out.Stored(), j.groupSize(64)), "")
}
