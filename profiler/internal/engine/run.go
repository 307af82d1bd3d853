package engine

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"gputop/device"
	"gputop/kernels"
	"gputop/kernels/op"
	"gputop/kernels/ref"
	"gputop/profiler"
	"gputop/profiler/internal/scope"
	"gputop/profiler/internal/timing"
)

// run is the state of one request.
type run struct {
	*Engine
	request profiler.Request
	// problem is nil for peaks and for anyone's kernel file.
	problem  *op.Problem
	progress func(profiler.Progress)
	result   profiler.Result
	// plans are the result's, and then the breakdown's.
	plans []*plan

	// reads describes the inputs.
	reads  []op.Tensor
	inputs ref.Inputs
	sums   *referenceSums
	// randomFactors says that the user gave neither of a GEMM's operands.
	randomFactors bool
	// answer receives each plan's destination in turn, and piece a part of any other buffer.
	answer, piece []byte
	// owned is everything on the device that goes when the run ends.
	owned     *scope.Scope
	ownBuilds sync.WaitGroup
}

// plan is a kernels.Plan on its way through a run.
type plan struct {
	kernels.Plan
	outcome *profiler.Plan
	// blame is what Progress calls it.
	blame    string
	stages   []op.Stage
	programs []device.Program
	buffers  map[string]*buffer
	bound    []device.Kernel
	// copies have buffers of their own, for cold runs.
	copies []*plan
	// verified is a checksum of the answer that passed.
	verified uint32
	series   *timing.Series
}

func (r *run) timed() bool {
	goal, file := r.request.Goal, r.request.File
	return goal != profiler.GoalBuild && goal != profiler.GoalCheck && (file == nil || file.Kernel != "")
}

func (r *run) outline() error {
	result, plans, err := profiler.Outline(r.request, r.info)
	if err != nil {
		return err
	}
	r.result = result
	r.result.Host, _ = os.Hostname() // A result without it is still a result.
	for i, planned := range plans {
		outcome := &r.result.Plans[i]
		r.plans = append(r.plans, &plan{Plan: planned, outcome: outcome, blame: outcome.Fusion})
	}
	if r.request.File != nil || r.request.Goal == profiler.GoalPeaks {
		return nil
	}
	if r.problem, err = r.request.Parse(); err != nil {
		return err
	}
	r.reads = r.problem.Inputs()
	for _, p := range r.plans {
		p.stages = r.problem.Stages(p.blame != profiler.Unfused && r.request.Fusion != profiler.FusionOff)
	}
	return nil
}

func (p *plan) ok() bool { return p.outcome.Status == profiler.OK }

func (r *run) healthy() []*plan {
	return slices.DeleteFunc(slices.Clone(r.plans), func(p *plan) bool { return !p.ok() })
}

// compared gives the result's two plans, if it has two and both stand.
func (r *run) compared() (first, second *plan, both bool) {
	if len(r.result.Plans) < 2 {
		return nil, nil, false
	}
	return r.plans[0], r.plans[1], r.plans[0].ok() && r.plans[1].ok()
}

func (r *run) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.result.Warnings, warning) {
		r.result.Warnings = append(r.result.Warnings, warning)
	}
}

// announce precedes any step. p is nil where no plan could be to blame.
func (r *run) announce(p *plan, phase string, deadline time.Duration) {
	progress := profiler.Progress{Phase: phase, Deadline: deadline}
	if p != nil {
		progress.Plan = p.blame
	}
	r.progress(progress)
}

// share sends the result so far, which is all that will be left after a crash.
func (r *run) share() {
	partial := r.result
	// A crash ends a plan, and so any comparison.
	partial.Speedup, partial.Difference, partial.Breakdown = nil, nil, nil
	r.progress(profiler.Progress{Deadline: r.hostDeadline(), Partial: &partial})
}
