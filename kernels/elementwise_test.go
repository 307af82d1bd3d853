package kernels

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gputop/device"
	"gputop/kernels/jit"
	"gputop/kernels/op"
)

func TestLayoutChangesGetTheKernelThatSuitsThem(t *testing.T) {
	for problem, want := range map[string]string{
		"64x128x128 --layout abc:acb":                  "transposed",
		"8x64x64x64 --layout abcd:aBcd16b --dt i8":     "plain_to_blocked",
		"8x197x12x64 --layout abcd:acbd --dt i8":       "plain",
		"99x1x7x301 --layout abcd:acdb":                "plain",
		"3x5x7 --layout abc:acb":                       "transposed",
		"9x100x10001 --layout abc:acb --dt i8":         "boxed",
		"999x96x160 --layout abc:acb --dt i8":          "boxed",
		"9999x8x8 --layout abc:acb":                    "boxed",
		"256x256x3x3 --layout abcd:ABcd16b16a --dt i8": "boxed",
		"8x100x13x13 --layout acdb:aBcd16b":            "boxed",
		"8x224x224x3 --layout abcd:acbd --dt u8":       "boxed",
		"8x224x224x8 --layout abcd:acbd --dt u8":       "boxed",
		"8x64x56x56 --layout ABcd8a16b:aBcd16b":        "mixed_blocked",
		"64x64x56x56 --layout ABcd8a16b:aBcd16b":       "boxed",
		"8x100x13x13 --layout abcd:aBcd3b":             "general",
	} {
		if got := plan(t, "reorder "+problem, gpu, Options{}).main().Variant; got != want {
			t.Errorf("%s: %s, want %s", problem, got, want)
		}
		if got := plan(t, "reorder "+problem, cpu, Options{}).main().Variant; got == "boxed" {
			t.Errorf("%s is boxed on a CPU", problem)
		}
	}
}

func TestEverySourceInAnotherLayoutIsBoxed(t *testing.T) {
	for layout, want := range map[string]string{
		"acdb:aBcd16b:abcd": "1 1", "acdb:acdb:abcd": "1 1", "abcd:acdb:aBcd16b": "1 1", "acdb:abcd:aBcd8b": "1 1",
		"abcd:acdb:aBcd32b": "1 1", "acdb:abcd:abcd": "1 0", "abcd:acdb:abcd": "0 1",
	} {
		problem := "binary 9x64x56x56 9x64x56x56 --alg add --dt i8 --layout " + layout
		if main := plan(t, problem, gpu, Options{}).main(); main.Variant != "boxed" || main.macros("SRC0_TILED SRC1_TILED") != want {
			t.Errorf("%s: %s carries %s, want %s", layout, main.Variant, main.macros("SRC0_TILED SRC1_TILED"), want)
		}
	}
}

func TestSourcesAreRepackedWhereThatPays(t *testing.T) {
	for problem, want := range map[string]int{
		"111x301x203x157 111x301x203x157 --layout abcd:abdc:acdb --dt i8":  2,
		"6114x56x56x56 6114x56x56x56 --layout abcd:abdc:acdb --dt i8":      1,
		"256x101x99x105 256x101x99x105 --layout abcd:abdc:acdb":            1,
		"1x101x99x105 1x101x99x105 --layout abcd:abdc:acdb --dt i8":        1,
		"1024x100x97x97 1024x100x97x97 --layout acdb:aBcd16b:abcd --dt i8": 1,
		"64x96x56x56 96x56x56 --layout acdb:abx:acdb":                      2,
		"2x96x56x56 96x56x56 --layout acdb:abx:acdb":                       1,
		"64x96x56x56 1x96x56x56 --layout acdb":                             1,
		"64x96x56x56 56x56 --layout acdb:abx:acdb":                         1,
		"64x100x56x56 100x1x1 --layout aBcd16b:abx:aBcd16b":                1,
	} {
		if got := len(plan(t, "binary "+problem+" --alg add", gpu, Options{}).Launches); got != want {
			t.Errorf("%s: %d launches, want %d", problem, got, want)
		}
	}
}

// On an H100 these sources meet at 0.52 of a copy's bandwidth, and two passes give 0.59.
func TestTwoPassesBeatASlowMeeting(t *testing.T) {
	if got := len(plan(t, "binary 33x319x317x315 33x319x317x315 --alg add --layout abcd:abdc:acdb --dt i8", hopper, Options{}).Launches); got != 2 {
		t.Errorf("%d launches, want 2", got)
	}
}

func TestMovesComputeOnlyWhereTheyShareOperands(t *testing.T) {
	for problem, want := range map[string]string{
		"acdb:abcd --post add:96x1x1": "1", "acdb:abcd --post add:56x56": "1", "acdb:ABcd16b16a --post add:96x56x56": "1",
		"acdb:abcd --post add:96x56x56": "0", "ABcd4a4b:abcd --post add:96x56x56": "0", "acdb:ABcd32a16b --post add:96x56x56": "0",
		"ABcd32a16b:abcd --post add:96x1x1": "1", "acdb:ABcd4a4b --post add:96x56x56": "0",
	} {
		if got := plan(t, "reorder 64x96x56x56 --layout "+problem, gpu, Options{}).main().macros("COMPUTES_MOVING"); got != want {
			t.Errorf("%s: COMPUTES_MOVING is %s, want %s", problem, got, want)
		}
	}
}

func TestBoxesComputeOnVectorsThatRepeatOneRunOfAnOperand(t *testing.T) {
	main := plan(t, "binary 57065x85x14x14 85x14x14 --alg add --dt i8 --layout abcd:abx:ABcd4a4b", hopper, Options{}).main()
	if main.macros("COMPUTES_MOVING") != "0" || !strings.Contains(main.Source.Text, "x.lane[i] = x.lane[i % 4]") {
		t.Errorf("the operand is not read once for four pictures:\n%s", main.Source.Text)
	}
}

func TestStreamsOfBytesGatherWideOperandsInShortVectors(t *testing.T) {
	for problem, want := range map[string]string{
		"447x255x97x97 255x1x1 --dt i8:f32:i8 --layout acdb": "4 8", "447x255x97x97 97x97 --dt i8:f32:i8": "4 8",
		"447x100x97x97 100x1x1 --dt i8:i32:i8 --layout acdb": "4 4", "447x256x96x96 96x96 --dt i8:i64:i8": "4 4",
		// These are read whole, shared by a warp, or narrow.
		"447x256x97x97 256x1x1 --dt i8:f32:i8 --layout acdb": "8 4", "447x255x97x97 255x1x1 --dt i8:f32:i8": "8 4",
		"44700x3x97x97 3x1x1 --dt i8:f32:i8 --layout acdb": "8 4", "447x85x97x97 85x1x1 --dt i8:f32:i8 --layout aBcd16b:abx:aBcd16b": "8 4",
		"447x255x97x97 255x1x1 --dt i8:f16:i8 --layout acdb":              "8 4",
		"447x85x97x97 85x1x1 --dt i8:i64:i8 --layout aBcd16b:abx:aBcd16b": "8 4",
		// Two gathered tensors need more registers.
		"447x255x97x97 255x1x1 --dt i8 --post bias": "8 3",
		// One element has no rows.
		"1x1x1x1 1x1x1x1 --dt i8 --layout abcd:ABcd16a16b:abcd": "1 1",
	} {
		if got := plan(t, "binary "+problem+" --alg add", gpu, Options{}).main().macros("NVECT STREAM_UNROLL"); got != want {
			t.Errorf("%s: NVECT and STREAM_UNROLL are %s, want %s", problem, got, want)
		}
	}
}

func TestAStreamsPitchIsWholePeriodsOfItsBroadcasts(t *testing.T) {
	for problem, want := range map[string]string{
		"447x255x97x97 255x1x1 --layout acdb": "255", "447x96x97x97 96x1x1 --layout acdb": "3", "447x256x97x97 256x1x1 --layout acdb": "1",
		"44700x255x9x7 7 --post mul:9x1": "63",
		// Most of these would lie in the last stretch, or take turns over a large broadcast.
		"447x255x97x97 255x1x1": "1", "1x255x97x97 255x1x1 --layout acdb": "1", "447x256x96x96 256x96x96": "1",
	} {
		if got := plan(t, "binary "+problem+" --alg add --dt i8", gpu, Options{}).main().macros("STREAM_ABREAST"); got != want {
			t.Errorf("%s: %s groups abreast, want %s", problem, got, want)
		}
	}
}

func TestOnlyTensorsThatRepeatWithThePitchAreReadOnce(t *testing.T) {
	source := plan(t, "binary 447x255x97x97 255x1x1 --layout acdb --alg mul --dt f16 --post add", gpu, Options{}).main().Source.Text
	if got := regexp.MustCompile(`return load_first_(\w+)\(data, 0, row`).FindAllStringSubmatch(source, -1); len(got) != 1 || got[0][1] != "src1" {
		t.Errorf("read once: %v", got)
	}
}

// On an H100 the first of these gives 0.78 of a copy's bandwidth if a third group fits, and the second 0.77 with two images.
func TestWovenBytesKeepTheirCacheAndRegisters(t *testing.T) {
	for problem, want := range map[string]string{
		"5163x129x38x38 --layout acdb:abcd:ABcd4a4b":  "1 81856",
		"2723x24x111x111 --layout acdb:abcd:ABcd4a4b": "1 1",
	} {
		main := plan(t, fmt.Sprintf("binary %s %s --alg add --dt i8", strings.Fields(problem)[0], problem), hopper, Options{}).main()
		if got := main.macros("WEAVES BOX_RESERVED_BYTES"); got != want {
			t.Errorf("%s: WEAVES and BOX_RESERVED_BYTES are %s, want %s", problem, got, want)
		}
	}
}

func TestBoxesReadOddPicturesInWholeVectors(t *testing.T) {
	for problem, want := range map[string]bool{
		"3437x255x35x35 255x35x35 --dt i8": true, "34992x85x19x19 85x19x19 --dt i8": true,
		"3437x255x35x35 255x35x35 --dt i8:f16:i8": true, "3437x255x35x35 255x35x35 --dt i8:f32:i8": true,
		// Most warps would meet the end of so small a picture.
		"999999x3x7x7 3x7x7 --dt i8 --post sum": false,
	} {
		source := plan(t, "binary "+problem+" --alg add --layout acdb:abx:abcd", gpu, Options{}).main().Source.Text
		if got := strings.Contains(source, "return LOAD_SKEWED(SRC1_DATA_T"); got != want {
			t.Errorf("%s: whole vectors are read: %v", problem, got)
		}
	}
}

func TestTwoSourcesGetMoreRoomOnlyWhereItsProbeBuilt(t *testing.T) {
	for _, c := range []struct {
		shape, flags string
		info         device.Info
		kib, limit   string
	}{
		{"749x255x75x75", "ABcd16a16b:acdb:abcd --dt i8", hopper, "80", "64"}, {"749x255x75x75", "ABcd16a16b:acdb:abcd --dt i8", ampere, "48", ""},
		{"511x101x99x105", "abcd:abdc:acdb --dt i8:i8:f16", hopper, "80", "32"},
		{"749x255x75x75", "ABcd16a16b:acdb:abcd --dt i8:f16:i8", hopper, "64", "40"},
		{"187x255x75x75", "ABcd16a16b:acdb:abcd", hopper, "48", ""}, {"749x255x75x75", "acdb:abcd:abcd --dt i8", hopper, "48", "32"},
		{"32x256x256x256", "abcd:abdc:acdb --dt i8 --post bias", hopper, "96", "64"}, {"511x101x99x105", "abcd:abdc:acdb --dt f16 --post bias", hopper, "80", "64"},
		{"64x256x256x256", "ABcd16a16b:acdb:abcd --dt i8", gpu, "48", ""},
	} {
		problem := fmt.Sprintf("binary %[1]s %[1]s --alg add --layout %s", c.shape, c.flags)
		main := plan(t, problem, c.info, Options{}).main()
		if _, limit, _ := strings.Cut(main.BuildOptions, "maxrregcount="); main.macros("BOX_LOCAL_KIB") != c.kib || limit != c.limit {
			t.Errorf("%s: %s KiB and %q registers, want %s and %q", problem, main.macros("BOX_LOCAL_KIB"), limit, c.kib, c.limit)
		}
	}
	_, err := tryPlan(t, "reorder 9x100x10001 --layout abc:acb", gpu, true, Options{Overrides: []jit.Macro{{Name: "BOX_LOCAL_KIB", Value: "64"}}})
	if err == nil || !strings.Contains(err.Error(), "BOX_LOCAL_KIB must be one of") {
		t.Errorf("64 KiB on a device that has 48: %v", err)
	}
}

func TestSourcesMeetWhereTwoImagesWouldHoldShortRuns(t *testing.T) {
	const apart, byElement, byWord = "void fill(", "void scatter_second(", "void weave("
	for flags, want := range map[string]string{
		"abcd:abdc:acdb --dt f16":                  byWord,
		"abcd:abdc:acdb --dt u8:i8:u8 --post relu": byWord,
		"ABcd16a16b:acdb:abcd --dt i8":             byWord,
		"abcd:abdc:acdb --dt i8 --post bias":       byElement,
		"abcd:abdc:acdb --dt f32:i8:f16":           byElement,
		"aBcd8b:aBcd32b:acdb --dt f16":             apart,
		"abcd:abdc:acdb --dt i8:f32:f16":           apart,
		"abcd:abdc:acdb --dt f32 --post add":       apart,
		"abcd:abdc:acdb --dt f32 --post sum:1":     apart,
	} {
		main := plan(t, "binary 255x101x99x105 255x101x99x105 --alg add --layout "+flags, hopper, Options{}).main()
		if !strings.Contains(main.Source.Text, want) {
			t.Errorf("%s: the source has no %q", flags, want)
		}
	}
}

// Fetching more than this spills hundreds of bytes.
func TestBoxesThatComputeFirstFetchWhatRegistersHold(t *testing.T) {
	for _, problem := range []string{"4742x3x16x53x89 --layout abcde:abcde:badec", "9413x15x39x195 --layout abcd:abcd:adcb", "14266x96x28x28 --layout abcd:abcd:ABcd4a4b"} {
		main := plan(t, fmt.Sprintf("binary %s %s --alg add --dt i8", strings.Fields(problem)[0], problem), gpu, Options{}).main()
		var runs, vectors, lanes, quads int64
		if _, err := fmt.Sscan(main.macros("SRC_RUNS SRC_RUN_VECTORS NVECT MOVES_QUADS"), &runs, &vectors, &lanes, &quads); err != nil {
			t.Fatal(err)
		}
		if fetched := 2 * runs * vectors * lanes / main.Grid.GroupSize; fetched > []int64{80, 96}[quads] {
			t.Errorf("%s: each work-item fetches %d bytes", problem, fetched)
		}
	}
}

func TestBoxesFitLocalMemoryAndFillTheDevice(t *testing.T) {
	small := gpu
	small.LocalBytes = 32 << 10
	oneInPlace := func(source, _, dst int64) int64 { return max(source, dst) }
	twoInPlace := func(source, second, dst int64) int64 { return max(source, dst) + max(second, dst) }
	for _, types := range []string{"i8", "f16", "f32", "i64"} {
		for _, shape := range []string{"3x3x90001", "9x129x9001", "99999x5x7", "2x1023x1025"} {
			for problem, images := range map[string]func(source, second, dst int64) int64{
				"reorder %[1]s --layout abc:acb":                       func(source, _, dst int64) int64 { return source + dst },
				"binary %[1]s %[1]s --alg add --layout abc:acb:acb":    oneInPlace,
				"binary %[1]s %[1]s --alg add --layout abc:abc:acb":    twoInPlace,
				"binary %[1]s %[1]s --alg add --layout acb:acb:aBc16b": twoInPlace,
				"binary %[1]s %[1]s --alg add --layout acb:cab:aBc16b": twoInPlace,
			} {
				problem = fmt.Sprintf(problem, shape) + " --post bias --dt " + types
				main := plan(t, problem, small, Options{Variant: "boxed"}).main()
				var lanes, dst, source, second int64
				last := map[bool]string{true: " SECOND_IMAGE_VECTORS", false: " SRC_IMAGE_VECTORS"}[main.macros("SRC0_TILED SRC1_TILED") == "1 1"]
				if _, err := fmt.Sscan(main.macros("NVECT DST_IMAGE_VECTORS SRC_IMAGE_VECTORS"+last), &lanes, &dst, &source, &second); err != nil {
					t.Fatal(err)
				}
				if main.macros("MOVES_QUADS SRC0_TILED SRC1_TILED") == "1 1 0" {
					images = oneInPlace
				}
				if source == 0 {
					images = func(_, second, dst int64) int64 { return second + dst }
				}
				if bytes := images(source, second, dst) * lanes * main.Output.Type.Size(); bytes >= small.LocalBytes || main.Grid.Groups < small.ComputeUnits*3/4 {
					t.Errorf("%s: %d groups take %d bytes each", problem, main.Grid.Groups, bytes)
				}
			}
		}
	}
}

// A sector that two boxes share is slow to write, so short runs get a halo, and short rows are spliced.
func TestBoxesShareFewSectors(t *testing.T) {
	for problem, leastBytes := range map[string]int64{
		"reorder 512x101x99x105 --layout abcd:adcb --dt f16":                               260,
		"reorder 1024x1023x1025 --layout abc:acb --dt i8":                                  260,
		"reorder 798x53x321x79 --layout abcd:dcba --dt i8":                                 4096,
		"binary 500x129x127x131 500x129x127x131 --alg add --layout abcd:abcd:adcb --dt i8": 174,
	} {
		main := plan(t, problem, gpu, Options{}).main()
		var stretch, run, line int64
		if _, err := fmt.Sscan(main.macros("DST_OWN DST_RUN DST_LINE"), &stretch, &run, &line); err != nil {
			t.Fatal(err)
		}
		if run > stretch {
			stretch = line
		}
		if bytes := stretch * main.Output.Type.Size(); bytes < leastBytes {
			t.Errorf("%s shares sectors every %d bytes", problem, bytes)
		}
	}
}

func TestBoxesSuitTheirVectorsToTheirRuns(t *testing.T) {
	for problem, want := range map[string]string{
		"reorder 1024x1023x1025 --layout abc:acb --dt i8":                                   "16",
		"binary 256x101x99x105 256x101x99x105 --alg add --layout abcd:abdc:acdb --post add": "2",
		"binary 285x100x97x97 285x100x97x97 --alg add --layout acdb:aBcd16b:abcd":           "4",
	} {
		if got := plan(t, problem, gpu, Options{}).main().macros("NVECT"); got != want {
			t.Errorf("%s: NVECT is %s, want %s", problem, got, want)
		}
	}
}

func TestBoxesReadWholeSectorsWhereTheyCan(t *testing.T) {
	main := plan(t, "reorder 2015x24x149x149 --layout ABcd16a16b:aBcd8b --dt i8", gpu, Options{}).main()
	var run int
	if _, err := fmt.Sscan(main.macros("SRC_RUN"), &run); err != nil || run < 32 {
		t.Errorf("runs of %d bytes: %v", run, err)
	}
}

// An override reaches every kernel of a plan, so a box's tunables must mean nothing to the others.
func TestOnlyBoxesReadTheirTunables(t *testing.T) {
	if source := plan(t, "reorder 64", gpu, Options{}).main().Source.Text; strings.Contains(source, "BOX_") {
		t.Error("the streaming kernel names a macro of the boxes")
	}
}

func TestBoxedSaysWhyItCannotServe(t *testing.T) {
	for problem, want := range map[string]string{
		"reorder 9x9": "another layout", "reorder 1x1 --layout ab:aB4b": "another layout",
		"binary 9x9 9x1 --alg add --layout ab:ba:ab": "full-size", "reorder 9x9 --layout ab:aB3b": "powers of two",
	} {
		if got := plan(t, problem, gpu, Options{Variant: "boxed"}).Unsupported; !strings.Contains(got, want) {
			t.Errorf("%s: %q", problem, got)
		}
	}
}

func BenchmarkPlanningBoxes(b *testing.B) {
	for _, text := range []string{"1024x1023x1025 --layout abc:acb", "4096x100x3x3 --layout ABcd16b16a:acdb", "99x9x7x5x3x11 --layout abcdef:fbdcea"} {
		problem, err := op.Parse(strings.Fields("reorder " + text + " --dt i8"))
		if err != nil {
			b.Fatal(err)
		}
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				if _, err := NewPlan(problem, gpu, true, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
