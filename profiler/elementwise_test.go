package profiler_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gputop/kernels"
	"gputop/profiler"
)

func TestRandomElementwiseProblems(t *testing.T) {
	d := newDice(2, 200)
	verifyEach(t, mostlyFused(*cases, func(int) profiler.Request { return d.elementwise() }), requireLaunchCounts)
}

func extremes() []float64 {
	all := []float64{nan}
	for _, x := range []float64{0, 1e-37, 1e-20, 1e-6, 0.5, 1, 1.5, 2.5, 17, 20.5, 44, 87, 89, 104, 700, 1e6, 1e13, 1e20, 3e38, inf} {
		all = append(all, x, -x)
	}
	for x := -12.0; x < 12; x += 0.0371 {
		all = append(all, x)
	}
	return all
}

func TestActivationsAtExtremes(t *testing.T) {
	var requests []profiler.Request
	for _, alg := range allActivations {
		requests = append(requests, withValues(t, check("activation 1024 --alg "+alg), "src", extremes()...))
	}
	verifyEach(t, requests, nil)
}

// Each convert hands the next activation a value of the type.
func TestEveryTypeFusesEveryActivation(t *testing.T) {
	var requests []profiler.Request
	for _, name := range allTypes {
		for some := range slices.Chunk(allActivations, 14) {
			chain := strings.Join(some, ",convert:"+name+",")
			requests = append(requests, fusedOnly(check(fmt.Sprintf("reorder 256 --dt %s --post %s", name, chain))))
		}
	}
	verifyEach(t, requests, func(t *testing.T, result profiler.Result) {
		requireLaunchCounts(t, result)
		for i := range parse(t, result.Problem).Post {
			if name := fmt.Sprintf("POST%d_FUNC", i); macro(result.Plans[0].Kernels[0], name) == "undefined" {
				t.Errorf("%s is missing from the one kernel", name)
			}
		}
	})
}

func TestIntegersDoNotWrap(t *testing.T) {
	var requests []profiler.Request
	for _, name := range allTypes[3:] {
		request := fusedOnly(check("activation 512 --alg negative --post abs,bias:i32,negative,clip:-inf:inf --dt " + name + ":i64"))
		request = withValues(t, request, "src", -inf, inf, 0, -1, 77)
		requests = append(requests, withValues(t, request, "post1", math.MaxInt32, math.MinInt32, 3))
	}
	for _, problem := range []string{"--dt i64:i32 --post quantize_down:2147483647:-2147483648:40", "--dt i64:bf16", "--dt i64:u32", "--dt f32:i64", "--dt f32:u32"} {
		requests = append(requests, withValues(t, fusedOnly(check("reorder 512 "+problem)), "src", -inf, inf, nan, -1, 0x1p33+0x1p25+1, -0x1p62, 0x1p63, 0x1p32))
	}
	verifyEach(t, requests, nil)
}

func TestTailsDoTheSameMaths(t *testing.T) {
	var requests []profiler.Request
	for _, width := range []int{1, 3, 5, 17, 768, 769} {
		requests = append(requests, fusedOnly(check(fmt.Sprintf("binary 3x%[1]d %[1]d --alg mul --dt f16 --post gelu,add:3x1,sum", width), "NVECT=8")))
	}
	verifyEach(t, requests, requireNoWarnings)
}

// Each broadcast changes its offset inside a vector in another way: once, by wrapping, or up to the padding.
func TestBroadcastsThatChangeInsideAVector(t *testing.T) {
	var requests []profiler.Request
	for _, operands := range []string{
		"5x7x3x3 7x1x1 --layout abcd", "5x7x1x5 7x1x1 --layout abcd", "9x7x3 7x1 --layout abc", "5x7x3x11 5x1x1x11 --layout abcd", "5x13x3x3 5x13x1x1 --layout acdb:abcd:acdb",
		"5x21x3x3 21x1x1 --layout aBcd16b:abcd:aBcd16b", "5x7x3x3 5x7x1x1 --layout aBcd4b:bacd:aBcd4b", "5x7x3x3 5x1x3x3 --layout aBcd2b:abcd:aBcd2b", "9x7x2 9x1x2",
	} {
		request := fusedOnly(check("binary "+operands+" --alg sub --dt i8:i8:f32", "NVECT=8"))
		if _, plans, err := profiler.Outline(request, testDevice(t)); err != nil || !strings.Contains(plans[0].Launches[0].Source.Text, "load_src1_tail") {
			t.Errorf("%s: the broadcast is read lane by lane: %v", operands, err)
		}
		requests = append(requests, request)
	}
	verifyEach(t, requests, nil)
}

func TestVectorsThatRepeatOneRunOfAnOperand(t *testing.T) {
	var requests []profiler.Request
	for _, operands := range []string{
		"9x7x4 4", "9x8x2 9x1x2", "6x8x3x5 8x3x5 --layout ABcd4a4b:abx:ABcd4a4b", "5x7x3x5 7x3x5 --layout ABcd4a4b:abx:ABcd4a4b",
		"5x7x3x5 7x1x1 --layout ABcd4a4b:abx:ABcd4a4b", "17x21x3x5 21x3x5 --layout ABcd4b16a4b:abx:ABcd4b16a4b",
	} {
		for _, lanes := range []string{"8", "16"} {
			request := fusedOnly(check("binary "+operands+" --alg sub --dt i8:i8:f32", "NVECT="+lanes, "REPACKS=0"))
			if _, plans, err := profiler.Outline(request, testDevice(t)); err != nil || !strings.Contains(plans[0].Launches[0].Source.Text, "x.lane[i] = x.lane[i % ") {
				t.Errorf("%s in %s lanes: the run is read again: %v", operands, lanes, err)
			}
			requests = append(requests, request)
		}
	}
	verifyEach(t, requests, nil)
}

func TestLayoutVariants(t *testing.T) {
	for _, c := range []struct{ problem, variant, macros string }{
		{"binary 4x6x5x7 6x1x1 --alg add --layout acdb", "plain", "IS_PLAIN_LAYOUT BCAST_DIM0 BCAST_DIM2 IS_SRC1_BROADCAST"},
		{"binary 70x133 70x133 --alg sub --layout ba:ba:ab --dt f16:i8:f32", "transposed", "IS_PLAIN_LAYOUT SRC0_TILED SRC1_TILED"},
		{"binary 2x20x5x5 1x20x1x1 --alg add --layout aBcd16b:abcd:aBcd16b --post exp", "blocked", "IS_SRC0_BLOCKED"},
		{"binary 33x17x3x3 33x17x3x3 --alg mul --layout ABcd32a16b --post sum", "double_blocked", "IS_XA16B WITH_SUM"},
		{"binary 8x8x9x9 8x1x9x9 --alg max --layout abcd:abcd:ABcd4a4b", "plain_to_blocked", "PLAIN_TO_ABCD4AXB SRC0_TILED BCAST_AT_INNERMOST_DIM"},
		{"binary 2x32x6x7 2x32x6x7 --alg select --layout aBcd16b:abcd:abcd", "mixed_blocked", "IS_SRC0_BLOCKED IS_TERNARY SRC0_TILED"},
		{"reorder 32x32x5x5 --layout ABcd16a16b:abcd --dt i8", "mixed_blocked", "SRC0_TILED"},
		{"reorder 3x20x6x7 --layout aBcd16b:abcd --dt f16 --post bias", "mixed_blocked", "SRC0_TILED"},
		{"reorder 5x19x33 --layout ABc4a4b:abc --dt i8:f32", "mixed_blocked", "SRC0_TILED"},
		{"reorder 5x11x4 --layout aBc3b:aBc4b --dt u16:bf16", "general", "NVECT"},
	} {
		verifyEach(t, []profiler.Request{fusedOnly(check(c.problem))}, func(t *testing.T, result profiler.Result) {
			kernel := result.Plans[0].Kernels[0]
			if kernel.Variant != c.variant {
				t.Errorf("the variant is %s, want %s", kernel.Variant, c.variant)
			}
			for name := range strings.FieldsSeq(c.macros) {
				if got := macro(kernel, name); got != "1" {
					t.Errorf("%s is %s, want 1", name, got)
				}
			}
		})
	}
}

func TestAnOverrideMeansTheSameInBothPlans(t *testing.T) {
	t.Parallel()
	mustVerify(t, check("activation 99 --alg relu --post tanh", "ACTIVATION(x)=max(x, 0.0f)"))
	for problem, override := range map[string]string{"reorder 99 --post tanh": "POST0_FUNC(x)=x", "reorder 99 --post add": "POST0_FUNC(x, y)=x"} {
		for _, plan := range run(t, check(problem, override)).Plans {
			requireFailure(t, plan, profiler.Wrong, "outputs are wrong")
		}
	}
}

func presetRequest(preset kernels.Preset) profiler.Request {
	request := fusedOnly(check(preset.Problem))
	request.Options = preset.Options
	return request
}

func TestPresets(t *testing.T) {
	for _, preset := range kernels.Presets() {
		t.Run(preset.Name, func(t *testing.T) {
			t.Parallel()
			request, info := presetRequest(preset), testDevice(t)
			switch {
			case preset.Name == "i16-abs-broken":
				plan := run(t, request).Plans[0]
				d := plan.Kernels[0].Diagnostics[0]
				if plan.Status != profiler.BuildFailed || !strings.Contains(d.Message, "ambiguous") || d.Macro != "POST0_FUNC(x)" ||
					!strings.HasSuffix(d.File, ".cl") || !strings.Contains(d.Excerpt, "POST0_FUNC(") {
					t.Errorf("%s: %+v", plan.Status, d)
				}
			case preset.Name == "f16-pure" && !info.Has("half"), preset.Name == "transformer-layer" && info.Type != "gpu":
				if _, _, err := profiler.Outline(request, info); err != nil {
					t.Error(err)
				}
			case preset.Name == "f16-pure":
				if warnings := mustVerify(t, request).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "too wide to judge") {
					t.Errorf("warnings: %q", warnings)
				}
			default:
				requireNoWarnings(t, mustVerify(t, request))
			}
		})
	}
}
