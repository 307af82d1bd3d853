package kernels

import (
	"cmp"

	"gputop/kernels/op"
)

// stepWork is a step's arithmetic, against an addition's. The slowest call the maths library.
var stepWork = map[string]int64{
	"sigmoid": 4, "swish": 4, "gelu_tanh": 4, "sqrt": 7, "div": 7, "exp": 7, "quantize_down": 7,
	"log": 10, "tanh": 10, "elu": 10, "gelu": 10, "quantize": 10, "mish": 15, "softplus": 20, "pow": 30,
}

// chainCost is what a multiply's epilogue does for each output, beside storing it.
type chainCost struct {
	work, operandBytes int64
	// streamed counts the operands that are as large as the result.
	streamed int64
}

func (c chainCost) isNothing() bool { return c == chainCost{} }

func (j gemmJob) chainCost() (cost chainCost) {
	if j.parts > 1 {
		return cost
	}
	var operands []op.Tensor
	if j.stage.Finish && j.Beta != 0 {
		operands = append(operands, j.C)
	}
	if _, columnSums := j.lineSums(); j.stage.Finish && j.HasZeroPoints() {
		operands = append(operands, columnSums)
	}
	for _, step := range j.stage.Steps {
		cost.work += cmp.Or(stepWork[step.Name], 1)
		operands = append(operands, step.Operands...)
	}
	for _, operand := range operands {
		cost.operandBytes += operand.Type.Size()
		if operand.Shape.Elements() == j.out.Shape.Elements() {
			cost.streamed++
		}
	}
	return cost
}
