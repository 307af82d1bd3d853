package profiler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gputop/kernels/op"
	"gputop/profiler"
)

// Each has an operand or elements of two sizes, or its sources would be woven.
var meetingCases = []boxCase{
	// Rows that start at any byte of a word, at even ones, and at its start. Elements of a word, and of two.
	{"binary 1x21x19x23 1x21x19x23 --alg sub --layout abcd:abdc:acdb --dt i8 --post bias", "SRC_ROW_ALIGNMENT < 2; SECOND_ROW_ALIGNMENT < 2; 3 < SRC_WORD"},
	{"binary 1x21x18x22 1x21x18x22 --alg sub --layout abcd:abdc:acdb --dt u8:i8:i16", "1 < SRC_ROW_ALIGNMENT; SRC_ROW_ALIGNMENT < SRC_WORD"},
	{"binary 1x24x16x20 1x24x16x20 --alg sub --layout abcd:abdc:acdb --dt f16 --post bias", "1 < SRC_ROW_ALIGNMENT; 1 < SECOND_ROW_ALIGNMENT; 1 < SRC_WORD"},
	{"binary 1x21x19x23 1x21x19x23 --alg sub --layout abcd:abdc:acdb --dt f32:i64:i64", "SRC_WORD < 2; SECOND_WORD < 2"},
	// Words of two lengths, and a first source that is wider than the result.
	{"binary 1x21x19x23 1x21x19x23 --alg sub --layout abcd:abdc:acdb --dt f32:i8:u8", "SRC_WORD < SECOND_WORD"},
	// A last round that steps back, whose repeated moves must not compute twice.
	{"binary 1x101x9x11 1x101x9x11 --alg sub --layout abcd:abdc:acdb --dt i8 --post mul:1", "SRC_HAS_MOVE has ||"},
	// A halo, and slabs.
	{"binary 1x67x23x29 1x67x23x29 --alg sub --layout aBcd32b:acdb:abcd --dt f16 --post mul:1", "DST_OWN < DST_RUN; 1 < SRC_WORD"},
	{"binary 21x40x9x23 21x40x9x23 --alg sub --layout ABcd16a16b:acdb:abcd --dt i8 --post mul:1", "THIS_BOX has max; 3 < SRC_WORD"},
	// Padding, which a function of zero would not leave zero, and rows that the destination's blocks cut.
	{"binary 5x21x7x9 5x21x7x9 --alg sub --layout acdb:abcd:ABcd4a4b --dt i8 --post mul:1,exp", "0 < DST_IS_PADDED; SRC_ROW_ALIGNMENT < 2; 3 < SRC_WORD"},
	// Operands that vary along a row and across it.
	{"binary 2x21x19x23 2x21x19x23 --alg sub --layout abcd:abdc:acdb --dt i8:i8:f16 --post mul:23,bias", "SRC_MOVE_PLACE5 has EARLY"},
}

// meeting has about that many elements. Only operands that vary in most dimensions keep its sources apart.
func (d dice) meeting(elements int64) profiler.Request {
	shape := op.Shape{1 + d.Int64N(9), 2 + d.Int64N(40), 2 + d.Int64N(12), 0}
	shape[3] = 2 + elements/(shape[0]*shape[1]*shape[2])
	d.Shuffle(len(shape), func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
	layouts := []string{"abcd", "abdc", "acdb", "dcba", "aBcd2b", "aBcd8b", "ABcd4a4b", "ABcd16b16a"}
	d.Shuffle(len(layouts), func(i, j int) { layouts[i], layouts[j] = layouts[j], layouts[i] })
	types := d.pick("i8:i8", "u8:i8", "i8:f16", "f16:f16", "bf16:u16", "i16:f32", "f32:i32", "u32:i64", "i64:i64")
	problem := fmt.Sprintf("binary %[1]s %[1]s --alg %s --scales %s --dt %s:%s --layout %s", shape,
		d.pick("sub", "sub", "max", "lt"), d.pick("1:1", "0.5:-3"), d.pick("i8", "f16", d.pick(allTypes...)), types, strings.Join(layouts[:3], ":"))
	options := []string{"boxed", "REPACKS=0", "SOURCES_MEET=1", "BOX_LOCAL_KIB=" + d.pick("2", "4", "16")}
	if d.IntN(3) == 0 {
		options = append(options, "NVECT="+d.pick("1", "2", "4", "16"), "BOX_GROUP_SIZE="+d.pick("32", "64", "256"), "INDEX_T="+d.pick("uint", "ulong"))
	}
	return fusedOnly(check(problem+d.pick("", "", d.chain(shape)), options...))
}

func TestRandomMeetings(t *testing.T) {
	verifyEach(t, mostlyDefining(t, "SECOND_WORD", newDice(11, 0).meeting), nil)
}

// mostlyDefining draws random problems, and makes sure that they reach the template that they are meant for.
func mostlyDefining(t *testing.T, name string, draw func(elements int64) profiler.Request) (requests []profiler.Request) {
	t.Helper()
	for range *cases {
		requests = append(requests, draw(40_000))
	}
	defining := slices.DeleteFunc(slices.Clone(requests), func(request profiler.Request) bool {
		outline, _, err := profiler.Outline(request, testDevice(t))
		return err != nil || !slices.ContainsFunc(outline.Plans[0].Kernels, func(k profiler.Kernel) bool { return macro(k, name) != "" })
	})
	if len(defining) < len(requests)/2 {
		t.Errorf("only %d of %d problems define %s", len(defining), len(requests), name)
	}
	return requests
}
