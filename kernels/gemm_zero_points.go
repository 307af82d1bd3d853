package kernels

import (
	"slices"

	"gputop/device"
	"gputop/kernels/internal/gen"
	"gputop/kernels/internal/ints"
	"gputop/kernels/op"
)

// lineSums describes the sums along K of A's rows and B's columns. Each broadcasts to the result.
func (p *planner) lineSums() (rows, columns op.Tensor) {
	a, b := slices.Clone(p.problem.Sources[0].Shape), slices.Clone(p.problem.Sources[1].Shape)
	a[len(a)-1], b[len(b)-2] = 1, 1
	return op.Plain("row_sums", op.I32, a), op.Plain("column_sums", op.I32, b)
}

// planLineSums makes only the sums that a zero point multiplies.
func (j gemmJob) planLineSums() {
	rows, columns := j.lineSums()
	if j.ZeroB != 0 {
		j.planSumsOf(j.a, rows, j.M, !j.TransA)
	}
	if j.ZeroA != 0 {
		j.planSumsOf(j.b, columns, j.N, j.TransB)
	}
}

func (j gemmJob) planSumsOf(operand, sums op.Tensor, lines int64, alongK bool) {
	const lanes = 8
	groupSize := j.groupSize(256)
	tasks, team := batches(operand)*ints.CeilDiv(lines, lanes), groupSize/4
	if alongK {
		tasks, team = batches(operand)*lines, groupSize/8
	}
	if j.onCPU() {
		groupSize, team = j.groupSize(16), 1
	}
	team = max(team, 1)
	stored := asStored(operand)
	k := j.newKernel(lanes)
	k.Define(gen.FromProblem, "LINE_COUNT", lines)
	k.Define(gen.FromProblem, "SRC_BATCHES", batches(operand))
	k.Define(gen.FromLayout, "ALONG_K", alongK)
	k.Define(gen.FromVariant, "SUMS_GROUP_SIZE", groupSize)
	k.Define(gen.FromVariant, "TEAM", team)
	k.Input("src", stored, gen.Rows(stored))
	k.Pass(gen.FromTypes, "dst", sums)
	j.add(Launch{
		Name: sums.Name, Variant: "line_sums", Role: RoleHelper, Output: sums,
		Grid: device.Grid{Groups: ints.CeilDiv(tasks, groupSize/team), GroupSize: groupSize}, Setup: j.preparedOnce(operand),
	}, k, "line_sums.cl")
}

func (p *planner) planOffsetContribution(stage op.Stage, product, out op.Tensor) {
	space := gen.Rows(out)
	lanes := p.tunable("VEC_SIZE", min(p.widestVector(product, out), ints.FloorPowerOfTwo(space.Cols)), 1, 2, 3, 4, 8, 16)
	rows := out.Stored() / space.Cols
	k := gen.New(lanes)
	k.Define(gen.FromVariant, "VEC_SIZE", lanes)
	k.Define(gen.FromVariant, "VEC_SIZE_LEFTOVER", space.Cols%lanes)
	k.Define(gen.FromLayout, "DST_ROWS", rows)
	k.Input("product", product, space)
	k.Epilogue(p.gemmEpilogue(stage, gen.Integer(op.I32), out))
	p.add(Launch{
		Name: "offset_contribution", Variant: "offset_contribution", Role: RolePost, Output: out,
		Grid: gridOf(rows*ints.CeilDiv(space.Cols, lanes), p.groupSize(256)),
	}, k, "offset_contribution.cl")
}
