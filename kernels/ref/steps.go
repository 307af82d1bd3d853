package ref

import (
	"math"
	"math/bits"

	"gputop/kernels/op"
)

var binaryAlgs = map[string]func(x, y value) value{
	"add": add, "sub": sub, "mul": mul, "div": div,
	"min": func(x, y value) value { return corners(x, y, fmin) },
	"max": func(x, y value) value { return corners(x, y, fmax) },
	"eq":  comparison(func(a, b float64) bool { return a == b }),
	"ne":  comparison(func(a, b float64) bool { return a != b }),
	"lt":  comparison(func(a, b float64) bool { return a < b }),
	"le":  comparison(func(a, b float64) bool { return a <= b }),
	"gt":  comparison(func(a, b float64) bool { return a > b }),
	"ge":  comparison(func(a, b float64) bool { return a >= b }),
}

// operands has room for quantize's four, and stays on the stack.
type operands [4]value

type stepFunc func(x value, y operands) value

// compileStep looks a step up once, for the kind of value that it will receive.
func compileStep(step op.Step, in op.Value) stepFunc {
	if step.Name == "convert" {
		target := formatOf(step.Type)
		return func(x value, _ operands) value { return x.converted(target) }
	}
	if step.Name != "quantize" && step.Result(in).Exact {
		return compileExactStep(step)
	}
	var params [2]value
	for i, param := range step.Params {
		params[i] = constant(param)
	}
	if f, found := activations[step.Name]; found {
		return func(x value, _ operands) value { return f(x.float(), params[0], params[1]) }
	}
	if alg, found := step.BinaryAlg(); found {
		f := binaryAlgs[alg]
		return func(x value, y operands) value { return f(x.float(), y[0].float()) }
	}
	switch step.Name {
	case "prelu":
		return func(x value, y operands) value {
			return unlessPositive(x.float(), func(x value) value { return mul(x, y[0].float()) })
		}
	case "sum":
		return func(x value, y operands) value { return add(x.float(), mul(params[0], y[0].float())) }
	}
	return compileQuantize(formatOf(step.Type))
}

func compileQuantize(target format) stepFunc {
	steps := point(255)
	if target.lowest < 0 {
		steps = point(254)
	}
	return func(x value, y operands) value {
		inLo, inHi, outLo, outHi := y[0], y[1], y[2], y[3]
		share := div(sub(clamp(x.float(), inLo, inHi), inLo), sub(inHi, inLo))
		level := mul(share, steps).through(math.RoundToEven, nil)
		return add(mul(div(level, steps), sub(outHi, outLo)), outLo).converted(target)
	}
}

func compileExactStep(step op.Step) stepFunc {
	wide, narrow := formatOf(op.I64), formatOf(op.I32)
	var f func(x, operand int64) int64
	switch step.Name {
	case "abs":
		f = func(x, _ int64) int64 { return max(x, mulSaturating(x, -1)) }
	case "negative":
		f = func(x, _ int64) int64 { return mulSaturating(x, -1) }
	case "relu":
		f = func(x, _ int64) int64 { return max(x, 0) }
	case "clip":
		lo, hi := wide.roundToInt(step.Params[0]), wide.roundToInt(step.Params[1])
		f = func(x, _ int64) int64 { return min(max(x, lo), hi) }
	case "bias":
		f = addSaturating
	default:
		offset, multiplier, shift := int64(step.Params[0]), int64(step.Params[1]), int64(step.Params[2])
		f = func(x, _ int64) int64 {
			return narrow.saturate(mulSaturating(addSaturating(x, offset), multiplier) >> shift)
		}
	}
	return func(x value, y operands) value {
		operand := y[0].least
		first, last := f(x.least, operand), f(x.most, operand)
		turn := f(min(max(0, x.least), x.most), operand)
		return value{
			exact: true, least: min(first, last, turn), most: max(first, last, turn),
			ideal: float64(f(wide.roundToInt(x.ideal), operand)),
		}
	}
}

func addSaturating(a, b int64) int64 {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}

func mulSaturating(a, b int64) int64 {
	magnitude := func(x int64) uint64 {
		if x < 0 {
			return -uint64(x)
		}
		return uint64(x)
	}
	if high, low := bits.Mul64(magnitude(a), magnitude(b)); high == 0 && low <= math.MaxInt64 {
		return a * b
	}
	if (a < 0) != (b < 0) {
		return math.MinInt64
	}
	return math.MaxInt64
}
