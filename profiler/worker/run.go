package worker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"gputop/profiler"
)

// loss is a run whose worker crashed or hung.
type loss struct {
	error
	cause *failure
	// atWork is a plan's name, or whatever else was announced last.
	atWork string
	// partial is the result so far. It may have no plans.
	partial profiler.Result
}

// Run profiles a request. If a plan kills the worker, that is the plan's status, and the
// other plan runs on a new worker.
func (c *Client) Run(ctx context.Context, request profiler.Request, progress func(profiler.Progress)) (profiler.Result, error) {
	result, err := c.attempt(ctx, request, progress)
	if lost, isLoss := errors.AsType[*loss](err); isLoss {
		result, err = c.resume(ctx, request, progress, lost)
	}
	if err != nil {
		return profiler.Result{}, err
	}
	result.Host = cmp.Or(c.Label(), result.Host)
	return result, nil
}

func (c *Client) attempt(ctx context.Context, request profiler.Request, progress func(profiler.Progress)) (profiler.Result, error) {
	var lost loss
	reply, err := c.exchange(ctx, message{Request: &request, tensors: request.Tensors}, func(p profiler.Progress) {
		if vetResult(request, p.Partial) == nil {
			lost.partial = *p.Partial
		} else {
			p.Partial = nil
		}
		if p.Phase == "" {
			return
		}
		if lost.atWork = p.Plan; progress != nil {
			progress(p)
		}
	})
	if lost.error, lost.cause = err, lossIn(err); lost.cause != nil {
		return profiler.Result{}, &lost
	}
	if err != nil {
		return profiler.Result{}, err
	}
	reply.Result.Tensors = reply.tensors
	return *reply.Result, nil
}

// resume runs what was not to blame. Every new request asks for less, so it comes to an end.
func (c *Client) resume(ctx context.Context, request profiler.Request, progress func(profiler.Progress), lost *loss) (profiler.Result, error) {
	switch {
	case lost.atWork == profiler.WorkingOnPeaks && request.Goal != profiler.GoalPeaks && !request.NoPeaks:
		request.NoPeaks = true
	case lost.atWork == profiler.WorkingOnBreakdown && request.Breakdown:
		request.Breakdown = false
	case len(lost.partial.Plans) == 0:
		return profiler.Result{}, lost.error
	default:
		return c.salvage(ctx, request, progress, lost)
	}
	result, err := c.Run(ctx, request, progress)
	result.Warnings = append(result.Warnings, "no "+lost.atWork+": "+lost.cause.Message)
	return result, err
}

// salvage fails the plan that was at work, and runs each of the others alone.
func (c *Client) salvage(ctx context.Context, request profiler.Request, progress func(profiler.Progress), lost *loss) (profiler.Result, error) {
	result := lost.partial
	result.Speedup, result.Tensors = nil, map[string][]byte{}
	for i := range result.Plans {
		plan := &result.Plans[i]
		if plan.Fusion == lost.atWork || len(result.Plans) == 1 {
			plan.Fail(profiler.Status(lost.cause.Kind), lost.cause.Message)
		}
		if plan.Status != profiler.OK {
			continue
		}
		alone, err := c.Run(ctx, onlyPlan(request, plan.Fusion), progress)
		if err != nil {
			return profiler.Result{}, err
		}
		alone.Plans[0].Fusion = plan.Fusion
		*plan, result.Peaks = alone.Plans[0], cmp.Or(alone.Peaks, result.Peaks)
		maps.Copy(result.Tensors, alone.Tensors)
		for _, warning := range alone.Warnings {
			// A macro that only the other plan uses would be called idle in this one.
			if !slices.Contains(result.Warnings, warning) && !strings.HasPrefix(warning, "-D ") {
				result.Warnings = append(result.Warnings, warning)
			}
		}
	}
	if result.OK() {
		result.Warnings = append(result.Warnings, lost.cause.Message+", so each plan ran alone and they are not compared")
	}
	return result, nil
}

func onlyPlan(request profiler.Request, name string) profiler.Request {
	if name == profiler.Rival {
		request.Options, request.Tuned = *request.Rival, nil
	}
	if name == profiler.Unfused || request.Fusion == profiler.FusionOff {
		request.Fusion = profiler.FusionOff
	} else {
		request.Fusion = profiler.FusionOn
	}
	request.Breakdown, request.Rival = false, nil
	return request
}
