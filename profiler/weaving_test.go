package profiler_test

import (
	"fmt"
	"strings"
	"testing"

	"gputop/kernels/op"
	"gputop/profiler"
)

var weavingCases = []boxCase{
	// Squares of four, two and one element a side, from rows that start anywhere in a word.
	{"binary 1x21x19x23 1x21x19x23 --alg sub --layout abcd:abdc:acdb --dt i8:u8:i8", "3 < SRC_BUNDLE_ROWS; SRC_ROW_ALIGNMENT < 2; SECOND_ROW_ALIGNMENT < 2; 0 < DST_SPANS_GAPS"},
	{"binary 1x21x19x23 1x21x19x23 --alg sub --layout abcd:abdc:acdb --dt f16", "1 < SRC_BUNDLE_ROWS; SRC_ROW_ALIGNMENT < 2; 0 < DST_IS_SKEWED"},
	{"binary 1x21x19x23 1x21x19x23 --alg sub --layout abcd:abdc:acdb --dt f32:i32:f32", "SRC_BUNDLE_ROWS < 2; DST_IS_SKEWED < 1"},
	// Whole words everywhere, and a source that runs along the destination.
	{"binary 1x24x16x20 1x24x16x20 --alg sub --layout abcd:abdc:acdb --dt u8", "3 < SRC_ROW_ALIGNMENT; 0 < DST_GAP; DST_SPANS_GAPS < 1"},
	{"binary 2x21x9x23 2x21x9x23 --alg sub --layout aBcd8b:abcd:acdb --dt i8", "SRC_BUNDLE_ROWS < SECOND_BUNDLE_ROWS"},
	// Rows that go on in the next warp, and a last round that only some work-items have.
	{"binary 1x11x13x41 1x11x13x41 --alg sub --layout abcd:abdc:acdb --dt i8", "SRC_WARP_WORDS has 31; 9 < SRC_ROW_WORDS"},
	{"binary 1x101x9x11 1x101x9x11 --alg sub --layout abcd:abdc:acdb --dt i8", "SRC_HAS_ROUND has round"},
	// A source whose innermost block is of a dimension of one, which the destination does not store.
	{"binary 1x21x19x23 1x21x19x23 --alg sub --layout ABcd16b16a:abcd:acdb --dt i8", "SRC_LANE_PITCH < 1"},
	// A halo, and slabs.
	{"binary 1x67x43x49 1x67x43x49 --alg sub --layout aBcd32b:acdb:abcd --dt i8", "DST_OWN < DST_RUN; 3 < SRC_BUNDLE_ROWS"},
	{"binary 21x40x9x23 21x40x9x23 --alg sub --layout ABcd16a16b:acdb:abcd --dt i8", "THIS_BOX has max; 3 < SRC_BUNDLE_ROWS"},
	// Padding, which a function of zero would not leave zero, inside a word and beyond.
	{"binary 5x21x7x9 5x21x7x9 --alg sub --layout acdb:abcd:ABcd4a4b --dt i8 --post exp", "0 < DST_IS_PADDED; 0 < DST_GAP"},
}

// weaving has about that many elements. A few have rows too short to weave.
func (d dice) weaving(elements int64) profiler.Request {
	shape := op.Shape{max(1, d.Int64N(24)-4), 2 + d.Int64N(40), 2 + d.Int64N(20), 0}
	shape[3] = 2 + elements/(shape[0]*shape[1]*shape[2])
	d.Shuffle(len(shape), func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
	layouts := []string{"abcd", "abdc", "acdb", "dcba", "aBcd8b", "aBcd32b", "ABcd4a4b", "ABcd16b16a", "ABcd4b16a4b"}
	d.Shuffle(len(layouts), func(i, j int) { layouts[i], layouts[j] = layouts[j], layouts[i] })
	problem := fmt.Sprintf("binary %[1]s %[1]s --alg %s --scales %s --dt %s --layout %s%s", shape, d.pick("sub", "sub", "max", "lt"), d.pick("1:1", "0.5:-3"),
		d.pick("i8", "i8", "u8:i8:u8", "f16", "i16:bf16:u16", "f32:i32:f32"), strings.Join(layouts[:3], ":"), d.pick("", "", " --post exp", " --post relu,linear:2:1"))
	options := []string{"boxed", "REPACKS=0", "SOURCES_MEET=1", "BOX_LOCAL_KIB=" + d.pick("2", "4", "8", "16")}
	// Small groups take several turns, and not all warps the same number.
	if d.IntN(3) > 0 {
		options = append(options, "NVECT="+d.pick("4", "8", "16"), "BOX_GROUP_SIZE="+d.pick("8", "32", "64", "64", "128"), "INDEX_T="+d.pick("uint", "ulong"))
	}
	return fusedOnly(check(problem, options...))
}

func TestRandomWeavings(t *testing.T) {
	requests := mostlyDefining(t, "SECOND_BUNDLES", newDice(12, 0).weaving)
	for _, options := range [][]string{
		// PoCL loses a row of the last round here, unless HAS_WORD keeps its constants on the right.
		{"30x13x7x18", "aBcd8b:abdc:abcd --dt i8", "NVECT=4"},
		// Such a vector is longer than the blocks that lie between gaps elsewhere.
		{"19x7x20x16", "aBcd8b:dcba:ABcd4b16a4b --dt f32", "NVECT=16"},
	} {
		problem := fmt.Sprintf("binary %[1]s %[1]s --alg sub --layout %s", options[0], options[1])
		requests = append(requests, fusedOnly(check(problem, "boxed", "REPACKS=0", "SOURCES_MEET=1", "BOX_LOCAL_KIB=16", "BOX_GROUP_SIZE=64", options[2])))
	}
	verifyEach(t, requests, nil)
}
