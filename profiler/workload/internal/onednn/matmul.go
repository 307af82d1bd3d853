package onednn

import (
	"fmt"
	"slices"

	"gputop/kernels/op"
)

func (t *translation) matmul() error {
	a, b, m := t.Sources[0].Shape, t.Sources[1].Shape, len(t.result)-2
	t.Words = []string{string(op.GEMM), op.Shape{a[m], b[m+1], a[m+1]}.String()}
	if m > 0 {
		t.Words = append(t.Words, "--batch", a[:m].String()+":"+b[:m].String())
	}
	if t.Attributes.halfSums && t.Sources[0].Type == string(op.F16) {
		t.Words = append(t.Words, "--acc", string(op.F16))
	}
	for _, part := range []func() error{t.matrixLayouts, t.factorZeroPoints, t.factorScales, t.bias} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

// orientation is n for row-major matrices, t for transposed ones, and otherwise empty.
func orientation(shape op.Shape, tag string) string {
	swapped := []byte(dimensions[:len(shape)])
	slices.Reverse(swapped[len(shape)-2:])
	switch {
	case liesAs(shape, tag, "abx"):
		return "n"
	case liesAs(shape, tag, string(swapped)):
		return "t"
	}
	return ""
}

func (t *translation) matrixLayouts() error {
	src, weights := t.Sources[0], t.Sources[1]
	a, b := orientation(src.Shape, src.layout("abx")), orientation(weights.Shape, weights.layout("abx"))
	prepacked := weights.Tag == Any || weights.Chosen
	// Weights are blocked only by packing them ahead of time.
	if b == "" && (prepacked || isBlocked(weights.Tag)) {
		t.note("the weights are packed in gputop's own layout, outside the time, and not as %s", weights.Tag)
		b, prepacked = "n", true
	}
	switch {
	case a == "":
		return unsupported("src is laid out as %s, and gputop's GEMM reads plain or transposed matrices", src.Tag)
	case b == "":
		return unsupported("the weights are laid out as %s, and gputop's GEMM reads plain or transposed matrices", weights.Tag)
	case orientation(t.result, t.Dst.layout("abx")) != "n":
		return unsupported("dst is laid out as %s, and gputop's GEMM writes plain matrices", t.Dst.Tag)
	}
	t.Words = append(t.Words, "--trans", a+b)
	if prepacked {
		t.Words = append(t.Words, "--prepacked")
	}
	return nil
}

func isBlocked(tag string) bool {
	parts := tagForm.FindStringSubmatch(tag)
	return parts != nil && parts[2] != ""
}

var factors = []string{"src", "wei"}

func (t *translation) factorZeroPoints() error {
	if err := t.Attributes.onlyFor(t.Kind, "src", "wei", "dst"); err != nil {
		return err
	}
	var points [2]float64
	for i, name := range factors {
		point, err := t.uniform(t.Attributes.zeroPoints, name, t.Sources[i].Shape, 0)
		if err != nil {
			return err
		}
		points[i] = point
	}
	t.Words = append(t.Words, "--zero-points", fmt.Sprintf("%.0f:%.0f", points[0], points[1]))
	return nil
}

// factorScales moves the scales out of the sum, which they allow if they do not vary along K.
func (t *translation) factorScales() error {
	alpha, last := 1.0, len(t.result)-1
	for i, name := range factors {
		scale, found := t.Attributes.scales[name]
		if !found {
			continue
		}
		shape, err := t.spread(scale, t.Sources[i].Shape)
		switch {
		case err != nil:
			return err
		case shape == nil:
			alpha *= t.valueOf(scale)
		case shape[last-i] > 1:
			return unsupported("the scales of %s vary along K", name)
		default:
			t.Before = append(t.Before, t.operandStep("mul", shape, scale.elementType))
		}
	}
	t.Words = append(t.Words, "--alpha", number(alpha))
	return nil
}

func (t *translation) bias() error {
	if t.BiasType == "" {
		return nil
	}
	t.Before = append(t.Before, t.operandStep("add", t.BiasMask.inMatmul(len(t.result)).of(t.result), t.BiasType))
	return CheckType(t.BiasType)
}
