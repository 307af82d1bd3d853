package profiler_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"gputop/profiler"
)

// This checks that the figures agree with each other. How fast they are is for benchmarks.
func TestTimedResultIsConsistent(t *testing.T) {
	request := check("gemm 200x136x72 --dt f16 --trans nt --post bias,gelu_tanh,add")
	request.Goal, request.Budget = profiler.GoalTime, 500*time.Millisecond
	result := mustVerify(t, request)
	for _, plan := range result.Plans {
		seconds := float64(plan.MedianNS) / 1e9
		if plan.MedianNS <= 0 || plan.IntervalNS[0] > plan.MedianNS || plan.IntervalNS[1] < plan.MedianNS ||
			math.Abs(plan.OpsPerS*seconds-2*200*136*72) > 1 || math.Abs(plan.BytesPerS*seconds-float64(plan.Bytes)) > 1 {
			t.Errorf("%s: %+v", plan.Fusion, *plan.Timing)
		}
		for _, kernel := range plan.Kernels {
			if timed := kernel.Events != nil && kernel.Events.StartToEndNS > 0; timed == kernel.Setup {
				t.Errorf("%s: setup %v, events %+v", kernel.Name, kernel.Setup, kernel.Events)
			}
		}
	}
	fused, unfused, s := result.Plans[0], result.Plans[1], result.Speedup
	if s.Ratio != float64(unfused.MedianNS)/float64(fused.MedianNS) || s.Interval[0] > s.Ratio || s.Interval[1] < s.Ratio || fused.Samples != unfused.Samples {
		t.Errorf("speed-up %+v of %+v and %+v", *s, *fused.Timing, *unfused.Timing)
	}
	// Three more stores and three more loads of 200 x 136 halves.
	if extra := unfused.Bytes - fused.Bytes; extra != 6*200*136*2 {
		t.Errorf("unfused moves %d more bytes", extra)
	}
}

func TestTooFewSamplesAreUnclear(t *testing.T) {
	request := check("reorder 64 --post tanh")
	request.Goal, request.Budget = profiler.GoalTime, time.Nanosecond
	result := mustVerify(t, request)
	if result.Speedup.Verdict != "unclear" || !strings.Contains(strings.Join(result.Warnings, " "), "raise --time") {
		t.Errorf("verdict %s, warnings %q", result.Speedup.Verdict, result.Warnings)
	}
}
