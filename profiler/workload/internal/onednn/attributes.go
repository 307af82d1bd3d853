package onednn

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gputop/internal/suggest"
)

// Attributes are a primitive's scales, zero points, post-ops and modes.
type Attributes struct {
	// logged says that they come from a log, which leaves out values that are given at run time.
	logged bool

	scales, zeroPoints, outputScales map[string]quantity
	postOps                          []postOp
	halfSums                         bool
	notes                            []string
	refusal                          error
}

// AttributeNames lists what follows attr- in benchdnn's options and in logs.
var AttributeNames = []string{
	"scales", "oscale", "zero-points", "post-ops", "fpmath", "acc-mode", "rounding-mode", "dropout", "precomputed-reductions",
}

// Set reads one attribute. One that is sound but that gputop lacks is refused later, by Translate.
func (a *Attributes) Set(name, value string) (err error) {
	switch {
	case value == "":
	case name == "scales":
		a.scales, err = a.parseQuantities(quantity{about: "scales", elementType: "f32", value: 1}, value)
	case name == "oscale":
		a.outputScales, err = a.parseQuantities(quantity{about: "scales", elementType: "f32", value: 1}, "output:"+value)
	case name == "zero-points":
		a.zeroPoints, err = a.parseQuantities(quantity{about: "zero points", elementType: "s32"}, value)
	case name == "post-ops":
		a.postOps, err = a.parsePostOps(value)
	case name == "acc-mode":
		a.halfSums = value == "f16"
	case name == "fpmath":
		if mode, _, _ := strings.Cut(value, ":"); mode != "strict" {
			a.notes = append(a.notes, fmt.Sprintf("fpmath %.20s lets oneDNN multiply in a narrower type, and gputop does not", mode))
		}
	case name == "rounding-mode" && !strings.Contains(value, "stochastic"), name == "deterministic", name == "scratchpad":
	default:
		err = unsupported("gputop has nothing like attr-%.40s:%.40s", name, value)
	}
	if IsUnsupported(err) {
		a.refusal, err = err, nil
	}
	return err
}

var (
	signOfNumber = regexp.MustCompile(`(\de|:)\+`)
	// Before 2.3, the arguments of one attribute were joined with underscores.
	oldJoint = regexp.MustCompile(`_(src|wei|dst)`)
)

// entries splits a list at its plus signs, or at the semicolons that older versions used.
func entries(list string) []string {
	list = signOfNumber.ReplaceAllString(strings.Trim(list, `'"`), "$1")
	return strings.FieldsFunc(list, func(r rune) bool { return r == '+' || r == ';' })
}

func (a *Attributes) parseQuantities(defaults quantity, list string) (map[string]quantity, error) {
	table := map[string]quantity{}
	for _, entry := range entries(oldJoint.ReplaceAllString(list, "+$1")) {
		name, rest, found := strings.Cut(entry, ":")
		if name == "src0" {
			name = "src"
		}
		if known := []string{"src", "src1", "wei", "dst", "output"}; !slices.Contains(known, name) {
			return nil, suggest.Unknown("argument", name, known[:4])
		}
		if !found {
			return nil, fmt.Errorf("%q: the form is ARG:POLICY[:VALUE], as in src:common:2", entry)
		}
		q := defaults
		if q.about += " of " + name; a.logged {
			q.value, q.assumed = assumedValues[q.about], true
		}
		var err error
		if table[name], err = parseQuantity(q, strings.Split(rest, ":")); err != nil {
			return nil, err
		}
	}
	return table, nil
}

// onlyFor refuses scales and zero points that would otherwise go unused.
func (a *Attributes) onlyFor(kind string, arguments ...string) error {
	for _, table := range []map[string]quantity{a.scales, a.zeroPoints} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if !slices.Contains(arguments, name) {
				return unsupported("%s takes no %s", kind, table[name].about)
			}
		}
	}
	return nil
}
