// Package engine builds, verifies and times plans on an open device.
//
// It runs inside the worker and trusts nothing about the device: before each step that could
// hang or crash, it says which plan is at work and how long that may take.
package engine

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"gputop/device"
	"gputop/kernels"
	"gputop/kernels/op"
	"gputop/kernels/ref"
	"gputop/profiler"
)

// Engine keeps what outlasts a run: the queue, the device's features and built programs.
type Engine struct {
	info     device.Info
	queue    device.Queue
	programs *programCache
}

// New probes the device's features.
func New(info device.Info, queue device.Queue) *Engine {
	e := &Engine{info: info, queue: queue, programs: newProgramCache(queue)}
	probes := kernels.Probes(info)
	var sources []source
	for _, probe := range probes {
		sources = append(sources, source{probe.Source, probe.BuildOptions})
	}
	for i, built := range e.programs.buildAll(sources) {
		if built.err == nil {
			e.info.Features = append(e.info.Features, probes[i].Feature)
		}
	}
	return e
}

// Info describes the device, features included.
func (e *Engine) Info() device.Info { return e.info }

// run is the state of one request.
type run struct {
	*Engine
	request  profiler.Request
	problem  *op.Problem
	progress func(profiler.Progress)
	result   profiler.Result
	plans    []*plan

	inputs ref.Inputs
	// randomFactors says that the user gave neither of a GEMM's operands.
	randomFactors bool
	inputBuffers  map[string]*buffer
	// readback receives each output in turn.
	readback []byte
	// owned is everything on the device that goes when the run ends.
	owned []any
}

// plan is a kernels.Plan on its way through a run.
type plan struct {
	kernels.Plan
	outcome  *profiler.Plan
	programs []device.Program
	bound    []device.Kernel
	buffers  map[string]*buffer
	// verified is a checksum of the answer that passed.
	verified uint32
}

// Run takes a request as far as its goal. Any error but bad input is a driver call that
// failed, after which the device may be unusable in this process.
func (e *Engine) Run(request profiler.Request, progress func(profiler.Progress)) (profiler.Result, error) {
	r := &run{Engine: e, request: request, progress: progress}
	defer r.release()
	phases := []func() error{r.plan, r.build}
	if request.Goal != profiler.GoalBuild {
		phases = []func() error{r.plan, r.checkLimits, r.makeInputs, r.build, r.allocate, r.verifyAll}
	}
	if request.Goal != profiler.GoalBuild && request.Goal != profiler.GoalCheck {
		phases = append(phases, r.measure, r.verifyAfterTiming)
	}
	for _, phase := range phases {
		err := phase()
		switch {
		case errors.Is(err, device.ErrOutOfMemory):
			return profiler.Result{}, profiler.BadInput(fmt.Errorf("%s does not fit in what is free on %s: %w", r.problem, e.info.Name, err))
		case err != nil:
			return profiler.Result{}, err
		case len(r.healthy()) == 0:
			return r.result, nil
		}
	}
	return r.result, nil
}

func (r *run) plan() (err error) {
	if r.problem, err = r.request.Parse(); err != nil {
		return err
	}
	result, plans, err := profiler.Outline(r.request, r.info)
	r.result = result
	r.result.Host, _ = os.Hostname() // A result without it is still a result.
	r.result.Peaks = r.request.Peaks
	for i, planned := range plans {
		r.plans = append(r.plans, &plan{Plan: planned, outcome: &r.result.Plans[i]})
	}
	return err
}

func (r *run) healthy() []*plan {
	return slices.DeleteFunc(slices.Clone(r.plans), func(p *plan) bool { return p.outcome.Status != profiler.OK })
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
		progress.Plan = p.outcome.Fusion
	}
	r.progress(progress)
}

// share sends the result so far, which is all that will be left after a crash.
func (r *run) share() {
	r.progress(profiler.Progress{Deadline: r.hostDeadline(), Partial: &r.result})
}

func (r *run) release() {
	for _, handle := range slices.Backward(r.owned) {
		r.queue.Release(handle)
	}
}
