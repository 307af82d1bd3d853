package profiler_test

import (
	"fmt"
	"slices"
	"testing"

	"gputop/kernels/op"
	"gputop/profiler"
)

func TestRepackedSources(t *testing.T) {
	for want, requests := range map[string][]profiler.Request{
		"pack_src0": {
			check("binary 2x21x19x23 2x21x19x23 --alg sub --dt i8:f16:f16 --layout abcd:abdc:acdb --post relu", "boxed", "REPACKS=1"),
			check("binary 21x1x9 3x21x7x9 --alg sub --dt i32:f32:f32 --layout abx:acdb:acdb", "REPACKS=1"),
		},
		"pack_src1": {
			check("binary 2x21x19x23 2x21x19x23 --alg sub --dt u8 --layout acdb:abdc:aBcd16b", "boxed", "REPACKS=1"),
			check("binary 1x26x7x15 1x26x7x15 --alg sub --dt i8 --layout aBcd32b:acdb:ABcd4b16a4b", "boxed", "REPACKS=1"),
			check("binary 3x21x7x9 21x7x9 --alg sub --dt bf16 --layout acdb:abx:acdb --post bias", "REPACKS=1"),
			check("binary 3x21x7x9 21x7x9 --alg sub --dt i8 --layout ABcd16a16b:abx:ABcd16a16b", "REPACKS=1"),
			check("binary 3x21x7x9 3x21x1x9 --alg sub --dt f16 --layout acdb:aBcd8b:abcd", "boxed", "REPACKS=1"),
		},
	} {
		verifyEach(t, requests, func(t *testing.T, result profiler.Result) {
			for _, plan := range result.Plans {
				if got := plan.Kernels[0].Name; got != want {
					t.Errorf("%s starts with %s, want %s", plan.Fusion, got, want)
				}
			}
		})
	}
}

func TestRandomRepacking(t *testing.T) {
	d := newDice(8, 0)
	var requests []profiler.Request
	for range *cases / 2 {
		shape := op.Shape{2 + d.Int64N(5), 2 + d.Int64N(40), 2 + d.Int64N(9), 2 + d.Int64N(19)}
		other := slices.Clone(shape)
		other[d.IntN(len(other))] = 1
		problem := fmt.Sprintf("binary %s %s --alg sub --dt %s:%s:f32 --layout %s:%s:%s",
			shape, d.pick(shape.String(), other.String(), other.String()), d.pick(allTypes...), d.pick(allTypes...), d.layout(4), d.layout(4), d.layout(4))
		requests = append(requests, fusedOnly(check(problem, "REPACKS=1")))
	}
	verifyEach(t, requests, nil)
}
