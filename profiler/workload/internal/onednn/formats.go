package onednn

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gputop/internal/suggest"
	"gputop/kernels/op"
)

var (
	otherTypes = regexp.MustCompile(`^([siu][24]|f64|tf32|boolean|(f[468]_)?e\dm\d\w*|[bhn]?f[48])$`)
	tagForm    = regexp.MustCompile(`^([a-lnotwx]+)((\d+[a-lnotw])*)$`)
)

// CheckType accepts the types that gputop has, in either spelling, and knows oneDNN's others.
func CheckType(name string) error {
	if otherTypes.MatchString(name) {
		return unsupported("gputop has no type %s", name)
	}
	types := op.Words("type")
	if bits, signed := strings.CutPrefix(name, "s"); slices.Contains(types, name) || signed && slices.Contains(types, "i"+bits) {
		return nil
	}
	return suggest.Unknown("type", name, append(types, "s8", "s32"))
}

// CheckTag accepts whatever has the form of a tag.
func CheckTag(tag string) error {
	if tag != Any && !tagForm.MatchString(tag) {
		return fmt.Errorf("%.40q is not a tag, such as ab, ba, any, axb or nChw16c", tag)
	}
	return nil
}

// abstract respells a tag that names its dimensions, such as nhwc or oi, with a, b, c and so on.
func abstract(tag string) string {
	if !strings.ContainsAny(tag, "now") {
		return tag
	}
	named := strings.Map(func(letter rune) rune {
		if !strings.ContainsRune(tag, letter) {
			return -1
		}
		return letter
	}, "tgnocidhw")
	return strings.Map(func(letter rune) rune {
		if at := strings.IndexRune(named, letter); at >= 0 {
			return 'a' + rune(at)
		}
		return letter
	}, tag)
}

// layout is the tag for gputop. A free one follows another.
func (t Tensor) layout(otherwise string) string {
	if t.Tag == Any || t.Tag == "" {
		return otherwise
	}
	return abstract(t.Tag)
}

// liesAs reports whether two tags put a shape's elements in the same places. They may differ in
// where they name a dimension of 1.
func liesAs(shape op.Shape, tag, other string) bool {
	if tag == other {
		return true
	}
	copying, err := op.Parse([]string{string(op.Reorder), shape.String(), "--layout", tag + ":" + other})
	if err != nil {
		return false
	}
	moving := func(t op.Tensor) []op.Axis {
		return slices.DeleteFunc(t.Axes, func(axis op.Axis) bool { return axis.Size == 1 })
	}
	return slices.Equal(moving(copying.Sources[0]), moving(copying.Dst))
}
