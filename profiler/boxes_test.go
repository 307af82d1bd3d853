package profiler_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gputop/device"
	"gputop/kernels"
	"gputop/kernels/op"
	"gputop/profiler"
)

// boxCase takes one path through rearrange.cl, as shown by a list of facts about its macros:
// `A < B` compares numbers, and `A has B` looks for text in a macro's value.
type boxCase struct{ problem, path string }

func (c boxCase) request() profiler.Request {
	meets := map[bool]string{true: "1", false: "0"}[!slices.Contains(boxCases, c)]
	return fusedOnly(check(c.problem, "boxed", "BOX_LOCAL_KIB=8", "BOX_GROUP_SIZE=64", "SOURCES_MEET="+meets))
}

var boxCases = []boxCase{
	// Halos, between plain layouts and from a blocked one.
	{"reorder 1x1515x41 --layout abc:acb --dt i8 --post add", "DST_OWN < DST_RUN"},
	{"reorder 3x37x301 --layout acb:abc --dt f16:f32 --post bias", "DST_OWN < DST_RUN"},
	{"reorder 1x4201x7 --layout aBc16b:acb --dt u8:i16", "DST_OWN < DST_RUN"},
	// Seams, one or several to a box, with operands that vary along the rows and across them.
	{"reorder 1x75x41x25 --layout abcd:adcb --dt f16 --post bias,mul:41x1", "SRC_SEAM_JUMPS has >="},
	{"reorder 1x35x41x45 --layout abcd:adcb --dt f16 --post add", "SRC_SEAM_JUMPS has mul_hi"},
	// Rows so short that seams of two kinds lie in one box.
	{"reorder 7x9x11x67 --layout abcd:dcba --dt i8", "SRC_SEAM_JUMPS has L + mul_hi; 0 < MOVES_QUADS"},
	{"reorder 5x7x23x67 --layout abcd:dcba --dt f16 --post add:7x1x1", "SRC_SEAM_JUMPS has L + mul_hi; MOVES_QUADS < 1"},
	// Quads, in runs that start at any byte, at even ones and at whole words.
	{"reorder 1x515x141 --layout abc:acb --dt u8", "0 < MOVES_QUADS; DST_ALIGNMENT < 2"},
	{"reorder 1x514x141 --layout abc:acb --dt i8", "0 < MOVES_QUADS; 1 < DST_ALIGNMENT"},
	{"reorder 2x516x67 --layout abc:acb --dt i8:u8 --post linear:3:-20", "0 < MOVES_QUADS; 3 < DST_ALIGNMENT"},
	// Quads of results that saturate, from a wider source, and across seams.
	{"reorder 1x515x67 --layout abc:acb --dt f16:i8 --post mul:515x1,linear:300:0", "0 < MOVES_QUADS; NVECT < 9"},
	{"reorder 1x75x21x65 --layout abcd:adcb --dt i8 --post add:21x1", "0 < MOVES_QUADS; SRC_SEAM_SHIFTS has box"},
	// Quads after a computation on vectors, and before one.
	{"binary 1x515x67 1x515x67 --alg sub --layout abc:abc:acb --dt i8", "0 < MOVES_QUADS; 0 < COMPUTES_FIRST"},
	{"binary 1x515x67 1x515x67 --alg sub --layout abc:acb:acb --dt i8:f16:f16", "0 < MOVES_QUADS; COMPUTES_MOVING < 1"},
	// Quads of blocked layouts, read as words or as bytes, that end in padding. Blocks of two have none.
	{"binary 5x40x7x9 5x40x7x9 --alg sub --layout aBcd8b:abcd:ABcd4a4b --dt i8 --post exp", "SECOND_READS_QUADS < SRC_READS_QUADS; DST_HAS_PADDING has box"},
	{"binary 3x21x9x23 3x21x9x23 --alg sub --layout aBcd8b:aBcd8b:aBcd16b --dt i8", "0 < COMPUTES_FIRST; 0 < SRC_READS_QUADS; SRC_HOLDS_MOVE has <"},
	{"binary 2x21x9x23 2x21x9x23 --alg sub --layout aBcd2b:abcd:aBcd16b --dt i8", "MOVES_QUADS < 1"},
	// Sources that are fetched in longer vectors than the result's, aligned and not.
	{"binary 3x21x9x23 3x21x9x23 --alg sub --layout abcd:aBcd8b:aBcd16b --dt i8:u8:f32", "DST_NVECT < NVECT; 0 < SECOND_READS_QUADS"},
	{"binary 1x515x67 1x515x67 --alg sub --layout abc:acb:acb --dt i8:f32:f32", "DST_NVECT < NVECT; 0 < MOVES_QUADS; DST_ALIGNMENT < 4"},
	// Runs that would only be padding.
	{"binary 1x100x19x23 1x100x19x23 --alg sub --layout abcd:aBcd4b:aBcd32b --dt i8", "SRC_NEEDS_RUN has box; SECOND_NEEDS_RUN has box"},
	{"reorder 1x100x19x23 --layout abcd:aBcd32b", "SRC_NEEDS_RUN has box"},
	// Slabs, of which the last is thinner: for a source's blocks, and for the destination's beside a source's larger ones.
	{"binary 21x40x9x23 21x40x9x23 --alg sub --layout ABcd16a16b:acdb:abcd --dt i8", "THIS_BOX has max"},
	{"binary 37x21x9x11 37x21x9x11 --alg sub --layout ABcd32a16b:abcd:ABcd8a8b --dt f16 --post exp", "THIS_BOX has max; DST_HAS_PADDING has box"},
	// Operands of one picture, whose size is odd: in lines of one row, and in lines of several pictures.
	{"binary 2x35x19x23 35x19x23 --alg sub --layout acdb:abx:abcd --dt i8", "COMPUTES_MOVING < 1; DST_LINE < DST_COLS"},
	{"binary 5x21x11x11 21x11x11 --alg sub --layout acdb:abx:abcd --dt i8", "COMPUTES_MOVING < 1; DST_RUNS < 2"},
	{"reorder 5x35x19x23 --layout acdb:abcd --dt i8 --post mul:35x19x23:f32", "COMPUTES_MOVING < 1; 7 < DST_NVECT; DST_NVECT < 9"},
	{"reorder 5x9x11x11 --layout acdb:abcd --dt f16 --post mul:9x11x11", "COMPUTES_MOVING < 1; DST_RUNS < 2"},
	// The same in blocks of pictures, padded in both dimensions, where a vector holds several pictures.
	{"reorder 5x21x9x11 --layout acdb:ABcd4a4b --dt i8 --post sub:21x9x11", "COMPUTES_MOVING < 1; DST_HAS_PADDING has box"},
	// Many sheets in one run, which ends inside a vector.
	{"reorder 301x5x7 --layout abc:acb --dt i8", "DST_ALIGNMENT < NVECT"},
	// Runs that count through two axes.
	{"reorder 301x3x5x3 --layout abcd:dcba --dt u8", "1 < DST_PERIOD"},
	// Padding on one side and the other, of which the box moves none, and padding in the last box only.
	{"reorder 9x21x5x7 --layout abcd:aBcd16b --dt i8 --post exp", "SRC0_ELEMENTS < DST_COLS"},
	{"reorder 19x21x3x3 --layout ABcd16b16a:acdb --dt f16", "DST_COLS < SRC0_ELEMENTS"},
	{"reorder 1x1001x19 --layout abc:aBc16b --dt i8 --post bias,exp", "SRC_HAS_MOVE has box"},
	// Operands that vary in one of two joined dimensions, and one that has blocks and comes first.
	{"reorder 2x19x23x29 --layout abcd:acdb --dt i8:f16 --post add:23x1,mul:29,sub:23x29", "POST0_OFFSET_AT has /"},
	{"binary 1x21x1x1 3x21x5x37 --alg sub --layout aBcd16b:abcd:acdb --dt f16:i8:u8", "0 < COMPUTES_MOVING"},
	// Two sources in one box, as their result and apart.
	{"binary 3x19x203 3x19x203 --alg sub --layout abc:abc:acb --dt i16:u8:i8 --post relu", "0 < COMPUTES_FIRST"},
	{"binary 3x19x203 3x19x203 --alg sub --layout abc:abc:acb --dt i8:i16:i8 --post bias", "COMPUTES_FIRST < SRC1_TILED"},
	// Two sources in two layouts: with blocks, in runs too short for whole vectors, in whole sectors, and with seams.
	{"binary 2x21x9x23 2x21x9x23 --alg sub --layout acdb:aBcd16b:abcd --dt i8", "SECOND_RUN < SRC_RUN; 0 < MOVES_QUADS"},
	{"binary 1x21x19x23 1x21x19x23 --alg sub --layout abcd:abdc:acdb", "NVECT < 4"},
	{"binary 3x40x7x9 3x40x7x9 --alg sub --layout aBcd4b:ABcd16a16b:aBcd16b --dt f16", "0 < SRC0_TILED; 0 < SRC1_TILED"},
	{"binary 67x9x5x7 67x9x5x7 --alg sub --layout abcd:abdc:dcba --dt f16:u8:f32", "SECOND_SEAM_JUMPS has box"},
}

func holds(t *testing.T, fact string, kernel profiler.Kernel) bool {
	words := strings.SplitN(fact, " ", 3)
	if words[1] == "has" {
		return strings.Contains(macro(kernel, words[0]), words[2])
	}
	number := func(text string) int {
		if len(text) > 1 {
			text = macro(kernel, text)
		}
		value, err := strconv.Atoi(text)
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	return number(words[0]) < number(words[2])
}

// The box depends on the number of compute units, so the paths are those that Oclgrind's one unit takes.
func TestEachPathThroughBoxes(t *testing.T) {
	oneUnit := testDevice(t)
	oneUnit.Type, oneUnit.ComputeUnits = device.GPU, 1
	for _, c := range slices.Concat(boxCases, meetingCases, weavingCases) {
		outline, _, err := profiler.Outline(c.request(), oneUnit)
		if err != nil {
			t.Fatal(err)
		}
		for fact := range strings.SplitSeq(c.path, "; ") {
			if !holds(t, fact, outline.Plans[0].Kernels[0]) {
				t.Errorf("%s: not %s, so it takes another path", c.problem, fact)
			}
		}
		verifyEach(t, []profiler.Request{c.request()}, nil)
	}
}

func TestRandomRearrangements(t *testing.T) {
	d := newDice(5, 300)
	var requests []profiler.Request
	for range *cases {
		requests = append(requests, d.rearrangement(60_000))
	}
	verifyEach(t, requests, nil)
}

func TestBoxesReadOperandsWithWideIndexes(t *testing.T) {
	problem := "binary 1x3x392 51x3x392 --alg sub --dt bf16:u8:u8 --layout abx8b:abx:abx8b"
	verifyEach(t, []profiler.Request{fusedOnly(check(problem, "boxed", "BOX_LOCAL_KIB=2", "NVECT=16", "BOX_GROUP_SIZE=32", "INDEX_T=ulong"))}, nil)
}

// Splicing needs axes that lie apart in the source, and a large tensor, which random shapes seldom have.
func TestRandomPermutations(t *testing.T) {
	d := newDice(6, 0)
	var requests []profiler.Request
	for range *cases / 2 {
		shape := op.Shape{32 + d.Int64N(90), 32 + d.Int64N(40), 2 + d.Int64N(9), 9 + d.Int64N(40)}
		if hasShortRows := d.IntN(2) == 0; hasShortRows {
			shape = op.Shape{2 + d.Int64N(14), 2 + d.Int64N(14), 9 + d.Int64N(40), 32 + d.Int64N(90)}
		}
		types, layout := d.pick("i8", "u8:f16", "f16", "f32:i8"), d.pick("abcd:dcba", "abcd:adcb", "abcd:dbca", "abdc:dcab", "cabd:cdab")
		problem := fmt.Sprintf("reorder %s --dt %s --layout %s%s", shape, types, layout, d.pick("", d.chain(shape)))
		requests = append(requests, fusedOnly(check(problem, "boxed", "BOX_LOCAL_KIB="+d.pick("8", "32"))))
	}
	verifyEach(t, requests, nil)
}

// Bytes are moved as words where the blocks of three layouts allow it.
func TestRandomBytesAmongBlockedLayouts(t *testing.T) {
	d := newDice(7, 0)
	layout := func() string {
		return d.pick("abcd", "acdb", "aBcd2b", "aBcd4b", "aBcd8b", "aBcd32b", "ABcd4a4b", "ABcd16b16a", "ABcd4b16a4b")
	}
	var requests []profiler.Request
	for len(requests) < *cases/2 {
		shape, first, dst := op.Shape{1 + d.Int64N(20), 2 + d.Int64N(70), 2 + d.Int64N(7), 2 + d.Int64N(19)}, layout(), layout()
		problem := fmt.Sprintf("binary %[1]s %[1]s --alg sub --dt i8:u8:%s --layout %s:%s:%s", shape, d.pick("i8", "i8", "f16", "f32"), first, layout(), dst)
		if first != dst {
			requests = append(requests, fusedOnly(check(problem+d.pick("", d.chain(shape)), "boxed", "SOURCES_MEET=0", "BOX_LOCAL_KIB="+d.pick("4", "16"))))
		}
	}
	verifyEach(t, requests, nil)
}

// Boxes take blocked pictures in slabs, and the last may have any thickness.
func TestRandomBlocksOfPictures(t *testing.T) {
	d := newDice(9, 0)
	var requests []profiler.Request
	for range *cases / 2 {
		shape := op.Shape{5 + d.Int64N(70), 9 + d.Int64N(40), 3 + d.Int64N(9), 9 + d.Int64N(19)}
		layouts := []string{"abcd", d.pick("acdb", "aBcd8b", "ABcd4a4b"), d.pick("ABcd16a16b", "ABcd32a16b", "ABcd8a8b")}
		d.Shuffle(len(layouts), func(i, j int) { layouts[i], layouts[j] = layouts[j], layouts[i] })
		problem := fmt.Sprintf("binary %[1]s %[1]s --alg sub --dt %s --layout %s", shape, d.pick("i8", "f16"), strings.Join(layouts, ":"))
		requests = append(requests, fusedOnly(check(problem, "boxed", "REPACKS=0", "SOURCES_MEET="+d.pick("0", "0", "1"), "BOX_LOCAL_KIB="+d.pick("4", "8"))))
	}
	verifyEach(t, requests, nil)
}

// These get whichever kernel the device prefers, with its usual sizes.
func TestTransposesOfOddSizes(t *testing.T) {
	var requests []profiler.Request
	for i, sizes := range []string{"3x90001", "90001x3", "19x10001", "10001x19", "49x5120", "5120x49", "1263x1521"} {
		requests = append(requests, fusedOnly(check("reorder 3x"+sizes+" --layout abc:acb --post add --dt "+[]string{"i8", "f16", "u8:f32"}[i%3])))
	}
	verifyEach(t, requests, nil)
}

// A mistake in the probe would only make boxes smaller and slower, which no other test notices.
func TestTheProbeForLargeLocalMemoryBuilds(t *testing.T) {
	if info := testDevice(t); info.LocalBytes < 96<<10 && info.ComputeCapability != 90 {
		t.Skip("needs 96 KiB of local memory")
	}
	probes := kernels.Probes(device.Info{ComputeCapability: 90})
	probe := probes[slices.IndexFunc(probes, func(p kernels.Probe) bool { return p.Feature == "large_local_memory" })]
	file := profiler.KernelFile{Name: "probe.cl", Sources: map[string]string{"probe.cl": probe.Source}}
	if plan := run(t, profiler.Request{File: &file, Goal: profiler.GoalBuild}).Plans[0]; plan.Status != profiler.OK {
		t.Errorf("%s: %s", plan.Status, plan.Kernels[0].BuildLog)
	}
}
