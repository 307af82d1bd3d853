package ui

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gputop/internal/text"
	"gputop/internal/wording"
	"gputop/profiler"
	"gputop/ui/internal/draw"
)

const keptRuns = 100

// job is the one request under way.
type job struct {
	label    string
	cancel   context.CancelFunc
	progress profiler.Progress
	// estimates has each plan's latest time.
	estimates map[string]int64
}

// start cancels any job and sends a request. done is called unless this job is cancelled too.
func (m *model) start(label string, request profiler.Request, done func(*model, profiler.Result, error) tea.Cmd) tea.Cmd {
	m.cancelJob()
	ctx, cancel := context.WithCancel(m.ctx)
	runner := m.config.Runner
	started := &job{label: label, cancel: cancel, progress: profiler.Progress{Phase: "starting"}, estimates: map[string]int64{}}
	m.job = started
	updates := make(chan profiler.Progress, 1)
	return tea.Batch(followProgress(started, updates), background(func() event {
		defer cancel()
		defer close(updates)
		var shown profiler.Progress
		result, err := runner.Run(ctx, request, func(p profiler.Progress) {
			// Timing reports on every batch, far more often than anyone can read. The plans take turns.
			if wait := map[bool]float64{true: 0.06, false: 0.03}[p.Plan == shown.Plan]; p.Done > 0 && p.Done-shown.Done < wait {
				return
			}
			select {
			case updates <- p:
				shown = p
			default:
			}
		})
		return func(m *model) tea.Cmd {
			if m.job != started {
				return nil
			}
			m.job = nil
			return done(m, result, err)
		}
	}))
}

func followProgress(started *job, updates <-chan profiler.Progress) tea.Cmd {
	return background(func() event {
		progress, open := <-updates
		return func(m *model) tea.Cmd {
			if !open || m.job != started {
				return nil
			}
			if m.job.progress = progress; progress.EstimateNS > 0 {
				m.job.estimates[progress.Plan] = progress.EstimateNS
			}
			return followProgress(started, updates)
		}
	})
}

func (m *model) cancelJob() {
	if m.job != nil {
		m.job.cancel()
	}
	m.job, m.wantsRun = nil, false
}

func (m *model) runSetup() tea.Cmd { return m.runThen(nil) }

// runThen runs the current setup, puts it on show and then calls next, if there is one.
func (m *model) runThen(next event) tea.Cmd {
	if m.device == nil {
		m.wantsRun = m.deviceErr == nil
		m.complain(m.deviceErr)
		return nil
	}
	started := m.planned
	request := started.setup.Request
	request.Assembly = true
	return m.start("", request, func(m *model, result profiler.Result, err error) tea.Cmd {
		if err != nil {
			m.complain(err)
			return nil
		}
		started.result = result
		m.record(started)
		if next == nil {
			return nil
		}
		return next(m)
	})
}

func (m *model) record(finished run) {
	m.runs++
	finished.number = m.runs
	m.last = &finished
	m.history = append(slices.Delete(m.history, 0, max(0, len(m.history)-keptRuns+1)), finished.slimmed())
	m.panes[1].rewind()
	m.panes[2].rewind()
	role, summary := summarise(finished.result)
	m.say(role, "run %d: %s", finished.number, summary)
}

func summarise(result profiler.Result) (draw.Role, string) {
	for _, plan := range result.Plans {
		if plan.Status != profiler.OK {
			return draw.Bad, fmt.Sprintf("✗ %s %s", plan.Fusion, wording.Outcome(plan))
		}
	}
	switch plan := result.Plans[0]; {
	case result.Speedup != nil:
		return draw.Good, "✓ verified, " + wording.Speedup(*result.Speedup)
	case plan.Timing != nil:
		return draw.Good, fmt.Sprintf("✓ verified, %s in %s", plan.Fusion, text.Duration(plan.MedianNS))
	}
	return draw.Good, "✓ verified"
}

func (j *job) line(width int) draw.Line {
	line := draw.Line{draw.Spaces(1)}.Then(draw.Bar(draw.Accent, j.progress.Done, min(24, width/5))...)
	line = line.Then(draw.Plain.Of(" " + j.label + wording.Progress(j.progress)))
	for _, plan := range []string{profiler.Fused, profiler.Unfused} {
		if estimate := j.estimates[plan]; estimate > 0 {
			line = line.Then(planRole(plan).Of(fmt.Sprintf("  %s ~%s", plan, text.Duration(estimate))))
		}
	}
	return line
}

func planRole(fusion string) draw.Role {
	if fusion == profiler.Fused {
		return draw.Fused
	}
	return draw.Unfused
}
