package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"gputop/kernels/op"
	"gputop/profiler/workload/internal/onednn"
)

// row has the cells that are not empty, by column.
type row map[string]string

// parse gives a named and counted entry even with an Unsupported error.
func (r row) parse() (entry Entry, draft onednn.Draft, err error) {
	var sizes op.Shape
	for _, column := range []string{"m", "n", "k"} {
		size, err := wholeNumber(r[column])
		if err != nil {
			return entry, draft, fmt.Errorf("column %s: %w", column, err)
		}
		sizes = append(sizes, size)
	}
	entry.Name = sizes.String()
	if entry.Count, err = wholeNumber(cmp.Or(r["count"], "1")); err != nil {
		return entry, draft, fmt.Errorf("column count: %w", err)
	}
	trans := ""
	for _, column := range []string{"ta", "tb"} {
		letter, known := transposes[strings.ToLower(r[column])]
		if !known {
			return entry, draft, fmt.Errorf("column %s: %.40q is none of 0, 1, n, t, false, true, no and yes", column, r[column])
		}
		trans += letter
	}
	draft.Words = []string{string(op.GEMM), sizes.String(), "--trans", cmp.Or(r["trans"], trans), "--batch", r.batch()}
	if post, said := r["post"]; said {
		draft.Post = append([]string{}, steps(stepJoint.ReplaceAllString(noSteps.ReplaceAllString(post, ""), ",$1"))...)
	}
	draft.Types, err = r.types()
	return entry, draft, err
}

var (
	transposes = map[string]string{
		"": "n", "0": "n", "0.0": "n", "n": "n", "no": "n", "false": "n", "1": "t", "1.0": "t", "t": "t", "y": "t", "yes": "t", "true": "t",
	}
	// stepJoint lets a chain do without commas, which a CSV file would need quotes for.
	stepJoint = regexp.MustCompile(`[+;|]\s*([a-zA-Z])`)
	noSteps   = regexp.MustCompile(`(?i)^(none|-)$`)
	// typeSpellings are those of NumPy, PyTorch and data sheets.
	typeSpellings = strings.NewReplacer("bfloat", "bf", "float", "f", "fp", "f", "half", "f16", "uint", "u", "int", "i")
)

// batch takes a batch of 1 for none.
func (r row) batch() string {
	size, err := wholeNumber(r["batch"])
	switch {
	case err != nil:
		return r["batch"]
	case size == 1:
		return ""
	}
	return strconv.FormatInt(size, 10)
}

func (r row) types() (string, error) {
	types := typeSpellings.Replace(strings.ToLower(r["dt"]))
	for name := range strings.FieldsFuncSeq(types, func(r rune) bool { return r == ':' }) {
		if err := onednn.CheckType(name); onednn.IsUnsupported(err) {
			return "", err
		} else if err != nil {
			return "", fmt.Errorf("column dt: %w", err)
		}
	}
	return types, nil
}
