package report

import (
	"testing"

	"gputop/profiler"
)

// A stored run or another machine's reply may have a breakdown without the unfused plan that it starts from.
func TestABreakdownNeedsBothPlans(t *testing.T) {
	requireInOrder(t, Run(profiler.Result{
		Plans:     []profiler.Plan{{Fusion: profiler.Fused, Status: profiler.OK}},
		Breakdown: &profiler.Breakdown{Steps: []profiler.Saving{{Step: "relu", Status: profiler.OK}}},
		Warnings:  []string{"the last line"},
	}), "fused ok", "warning: the last line")
}
