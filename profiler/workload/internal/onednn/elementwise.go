package onednn

import (
	"strings"

	"gputop/kernels/op"
)

// layouts lets every free tag follow the first source's.
func (t *translation) layouts() {
	first := t.Sources[0].layout("abx")
	var tags []string
	for _, source := range t.Sources {
		tags = append(tags, source.layout(first))
	}
	t.Words = append(t.Words, "--layout", strings.Join(append(tags, t.Dst.layout(first)), ":"))
}

func (t *translation) binary() error {
	if err := t.Attributes.onlyFor(t.Kind, "src", "src1", "dst"); err != nil {
		return err
	}
	t.Words = []string{string(op.Binary)}
	var scales []string
	for i, name := range []string{"src", "src1"} {
		if _, found := t.Attributes.zeroPoints[name]; found {
			return Unsupported("gputop's binary operations have no zero points")
		}
		shape := padded(t.Sources[i].Shape, len(t.result))
		scale, err := t.uniform(t.Attributes.scales, name, shape, 1)
		if err != nil {
			return err
		}
		t.Words, scales = append(t.Words, shape.String()), append(scales, number(scale))
	}
	t.Words = append(t.Words, "--alg", t.Function.Name, "--scales", strings.Join(scales, ":"))
	t.layouts()
	return nil
}

func (t *translation) eltwise() error {
	step, err := t.Function.activation()
	if err != nil {
		return err
	}
	t.Words = []string{string(op.Activation), t.result.String(), "--alg", step}
	t.layouts()
	return t.Attributes.onlyFor(t.Kind)
}

func (t *translation) reorder() error {
	t.Words = []string{string(op.Reorder), t.result.String()}
	t.layouts()
	if err := t.Attributes.onlyFor(t.Kind, "src", "dst"); err != nil {
		return err
	}
	point, subtract, err := t.quantityStep(t.Attributes.zeroPoints, "src", "sub", 0)
	if err != nil {
		return err
	}
	scale, multiply, err := t.quantityStep(t.Attributes.scales, "src", "mul", 1)
	t.Before = append(append(t.Before, subtract...), affine(scale, -scale*point)...)
	t.Before = append(t.Before, multiply...)
	return err
}
