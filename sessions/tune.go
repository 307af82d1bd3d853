package sessions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gputop/profiler"
	"gputop/profiler/tune"
)

// ErrNotStored is wrapped by an error that comes with a whole result.
var ErrNotStored = errors.New("the tuning was not stored")

// Tune searches within the request's budget, starting from what is stored, and stores the
// winners. Candidates are not recorded.
func (r Runner) Tune(ctx context.Context, request profiler.Request, progress func(tune.Progress)) (tune.Result, error) {
	began := time.Now()
	problem, err := request.Parse()
	if err != nil {
		return tune.Result{}, err
	}
	info, err := r.Probe(ctx, request.Device)
	if err != nil {
		return tune.Result{}, err
	}
	// What cannot be used is about to be replaced.
	previous, _ := r.Store.tuning(info, problem)
	request.Budget = max(1, request.Budget-time.Since(began))
	result, err := tune.Run(ctx, r.Runner, tune.Job{Request: request, Device: info, Previous: previous}, progress)
	if err != nil {
		return result, err
	}
	if len(request.Options.Templates) > 0 {
		result.Warnings = append(result.Warnings, "nothing is stored for edited templates: give the winner's flags to 'gputop run'")
		return result, nil
	}
	for _, plan := range result.Plans {
		old, had := previous[plan.Fusion]
		if failure := r.Store.saveTuning(info, result.Problem, plan); failure != nil {
			err = fmt.Errorf("%w: %w", ErrNotStored, failure)
		} else if had && plan.Verdict == tune.Default {
			result.Warnings = append(result.Warnings, fmt.Sprintf("the %s plan's earlier tuning did not beat the default, and is dropped: %s", plan.Fusion, old))
		}
	}
	return result, err
}
