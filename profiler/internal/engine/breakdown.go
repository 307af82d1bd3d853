package engine

import (
	"strings"

	"gputop/kernels"
	"gputop/kernels/op"
	"gputop/profiler"
	"gputop/profiler/internal/timing"
)

// planBreakdown adds a plan for each way to fuse the chain's start, and then one that has
// the whole chain in a kernel of its own.
func (r *run) planBreakdown() error {
	if !r.request.Breakdown {
		return nil
	}
	fused, unfused, both := r.compared()
	if !both || r.request.Rival != nil {
		r.warn("there is no breakdown, which needs both a fused and an unfused plan")
		return nil
	}
	last := len(unfused.stages) - 1
	for to := 1; to < last; to++ {
		r.addPartial(op.Join(unfused.stages, 0, to), fused)
	}
	if last > 1 {
		r.addPartial(op.Join(unfused.stages, 1, last), unfused)
	}
	r.result.Breakdown = &profiler.Breakdown{}
	return nil
}

// addPartial follows the tuning of the plan whose main kernel is most like its own.
func (r *run) addPartial(stages []op.Stage, like *plan) {
	options := r.request.Options
	if like.outcome.Tuned {
		options = r.request.TunedOptions(like.blame)
	}
	planned, err := kernels.PlanStages(r.problem, r.info, stages, options)
	if err != nil {
		planned.Unsupported = err.Error()
	}
	outcome := &profiler.Plan{Status: profiler.OK, Bytes: planned.Bytes()}
	for _, launch := range planned.Launches {
		outcome.Kernels = append(outcome.Kernels, profiler.Kernel{Name: launch.Name, Setup: launch.Setup})
	}
	if planned.Unsupported != "" {
		outcome.Fail(profiler.Unsupported, planned.Unsupported)
	}
	r.plans = append(r.plans, &plan{Plan: planned, outcome: outcome, blame: profiler.WorkingOnBreakdown, stages: stages})
}

func (r *run) reportBreakdown() {
	if r.result.Breakdown == nil {
		return
	}
	fused, unfused, partials := r.plans[0], r.plans[1], r.plans[2:]
	if last := len(partials) - 1; last >= 0 {
		r.result.Breakdown.ChainKernel = new(savingOf(partials[last], unfused, ""))
		partials = partials[:last:last]
	}
	before := unfused
	for i, p := range append(partials, fused) {
		r.result.Breakdown.Steps = append(r.result.Breakdown.Steps, savingOf(p, before, stageName(unfused.stages[i+1])))
		before = p
	}
}

func stageName(stage op.Stage) string {
	var names []string
	if stage.Finish {
		names = append(names, "zero points")
	}
	for _, step := range stage.Steps {
		names = append(names, step.String())
	}
	return strings.Join(names, ", ")
}

func savingOf(p, before *plan, step string) profiler.Saving {
	o := p.outcome
	saving := profiler.Saving{Step: step, Status: o.Status, Reason: o.Reason, Launches: o.Launches(), Bytes: o.Bytes, Check: o.Check}
	if o.Timing != nil {
		saving.MedianNS = o.MedianNS
	}
	if o.Timing != nil && before.outcome.Timing != nil {
		ns, interval := timing.Saving(p.series.NS, before.series.NS)
		saving.SavedNS, saving.SavedIntervalNS = &ns, interval
	}
	return saving
}
