package engine

import (
	"fmt"
	"slices"

	"gputop/kernels"
	"gputop/kernels/jit"
	"gputop/profiler"
	"gputop/profiler/internal/programs"
)

func sourceOf(launch kernels.Launch) programs.Source {
	return programs.Source{Text: launch.Source.Text, Options: launch.BuildOptions}
}

// build takes every plan at once, main kernels first since they take longest.
func (r *run) build() error {
	r.share()
	var mains, others []programs.Source
	for _, p := range r.healthy() {
		for _, launch := range p.Launches {
			if launch.Role == kernels.RoleMain {
				mains = append(mains, sourceOf(launch))
			} else {
				others = append(others, sourceOf(launch))
			}
		}
	}
	built := r.programs.BuildAll(slices.Concat(mains, others), r.announceBuilds)
	for _, p := range r.healthy() {
		for i, launch := range p.Launches {
			r.takeBuild(p, i, built[sourceOf(launch)])
		}
	}
	r.share()
	return nil
}

// announceBuilds names a plan only if no other has a build at work. If the compiler dies
// before then, the client runs each plan alone to see whose fault it was.
func (r *run) announceBuilds(running []programs.Source) {
	progress := profiler.Progress{Deadline: r.buildDeadline()}
	for _, p := range r.healthy() {
		waiting := slices.IndexFunc(p.Launches, func(launch kernels.Launch) bool { return slices.Contains(running, sourceOf(launch)) })
		switch {
		case waiting < 0:
		case progress.Plan == "":
			progress.Plan, progress.Phase = p.blame, "building "+p.Launches[waiting].Name
		case p.blame == profiler.WorkingOnBreakdown:
			progress.Plan = p.blame
		default:
			progress.Plan = profiler.WorkingOnBoth
		}
	}
	r.progress(progress)
}

func (r *run) takeBuild(p *plan, index int, b programs.Built) {
	kernel := &p.outcome.Kernels[index]
	kernel.BuildLog, kernel.BuildNS, kernel.BuildCache = b.Log, b.Took.Nanoseconds(), b.Cache
	kernel.Diagnostics, kernel.Resources = p.Launches[index].Source.Diagnose(b.Log), jit.ReadResources(b.Log)
	if b.Err == nil && r.request.Assembly {
		kernel.Assembly = r.queue.Assembly(b.Program)
	}
	p.programs = append(p.programs, b.Program)
	if b.Err != nil && p.ok() {
		p.outcome.Fail(profiler.BuildFailed, explainBuildFailure(*kernel, b.Err))
	}
}

func explainBuildFailure(kernel profiler.Kernel, err error) string {
	for _, d := range kernel.Diagnostics {
		if d.Severity == "error" {
			return fmt.Sprintf("%s: %s", kernel.Name, d)
		}
	}
	return fmt.Sprintf("%s: %v", kernel.Name, err)
}
