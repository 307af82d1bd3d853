package profiler_test

import (
	"fmt"
	"slices"
	"testing"

	"gputop/kernels/op"
	"gputop/profiler"
)

// Each has a ragged last stretch, and a full-size tensor that must not be read at the first vector.
func TestVectorsShareABroadcastThatRepeatsWithTheirPitch(t *testing.T) {
	for problem, want := range map[string]string{
		"binary 11x7x9x13 7x1x1 --alg sub --layout acdb --post bias,add":                   "7",
		"binary 7x1x1 11x7x9x13 --alg sub --layout acdb --dt f32:i8:f32":                   "7",
		"binary 99x11x7x5 5 --alg sub --dt i8 --post mul:7x1:f16":                          "35",
		"binary 99x11x7x5 5 --alg sub --dt f16 --post bias":                                "5",
		"binary 201x21x3x1 21x1x1 --alg sub --layout aBcd8b:abx:aBcd8b --dt i8 --post exp": "9",
		"binary 11x8x9x13 8x1x1 --alg sub --layout acdb":                                   "1",
	} {
		request := fusedOnly(check(problem, "NVECT=4", "STREAM_GROUP_SIZE=4", "STREAM_UNROLL=3"))
		verifyEach(t, []profiler.Request{request}, func(t *testing.T, result profiler.Result) {
			if got := macro(result.Plans[0].Kernels[0], "STREAM_ABREAST"); got != want {
				t.Errorf("%s groups abreast, want %s", got, want)
			}
		})
	}
}

func TestRandomPitches(t *testing.T) {
	d := newDice(13, 0)
	var requests []profiler.Request
	for range *cases / 2 {
		shape := op.Shape{100 + d.Int64N(200), 2 + d.Int64N(20), 1 + d.Int64N(5), 1 + d.Int64N(7)}
		broadcast := func() op.Shape {
			other := slices.Clone(shape)
			other[0], other[d.IntN(len(other))], other[d.IntN(len(other))] = 1, 1, 1
			return other
		}
		problem := fmt.Sprintf("binary %s %s --alg sub --dt %s:%s:f32 --layout %[5]s:abx:%[5]s --post mul:%s:%s%s", shape, broadcast(), d.pick(allTypes...), d.pick(allTypes...),
			d.pick("abcd", "acdb", "aBcd8b", "ABcd4a4b"), broadcast(), d.pick("f32", "f16", "i8"), d.pick("", ",add", ",sum"))
		requests = append(requests, fusedOnly(check(problem, "NVECT="+d.pick("1", "4", "8"), "STREAM_GROUP_SIZE="+d.pick("1", "2", "8"), "STREAM_UNROLL="+d.pick("2", "3", "8"))))
	}
	verifyEach(t, requests, nil)
}

// No stretch is a whole number of groups, so some are left over, also where the tensor is a whole number.
func TestGroupsTakeTurnsOverALargeBroadcast(t *testing.T) {
	verifyEach(t, []profiler.Request{
		fusedOnly(check("binary 4x530001 530001 --alg sub")),
		fusedOnly(check("binary 4x530944 530944 --alg sub")),
		fusedOnly(check("reorder 4x529001 --dt i8 --post mul:529001:f32")),
	}, func(t *testing.T, result profiler.Result) {
		if bands := macro(result.Plans[0].Kernels[0], "STREAM_BANDS"); bands != "4" {
			t.Errorf("%s bands", bands)
		}
	})
}
