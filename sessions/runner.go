package sessions

import (
	"cmp"
	"context"

	"gputop/profiler"
)

// Runner gives each run its stored tuning and its device's cached peaks, and records it.
// Whatever goes wrong with the data folder becomes a warning on the result.
type Runner struct {
	profiler.Runner
	Store Store
	// Session is where runs go. By default it is named for the day of each run.
	Session            string
	NoRecord, NoTuning bool
	Label              Label
}

// Labelled is the same runner for one problem of a batch.
func (r Runner) Labelled(label Label) Runner {
	r.Label = label
	return r
}

// SessionName is the session that a run would go to now.
func (r Runner) SessionName() string { return cmp.Or(r.Session, Today()) }

// Run records every result but that of a mere build.
func (r Runner) Run(ctx context.Context, request profiler.Request, progress func(profiler.Progress)) (profiler.Result, error) {
	result, err := r.Runner.Run(ctx, request, progress)
	if err != nil || r.NoRecord || request.Goal == profiler.GoalBuild {
		return result, err
	}
	if _, err := r.Store.Record(r.SessionName(), r.Label, request, result); err != nil {
		result.Warnings = append(result.Warnings, "this run was not recorded: "+err.Error())
	}
	return result, nil
}
