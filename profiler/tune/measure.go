package tune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gputop/profiler"
)

// patience is the wall time past which a candidate is hung, or too slow to win. It leaves room
// for builds, which the default may have had from the driver's cache.
func (s *search) patience() time.Duration { return max(4*s.firstCost, s.Request.Budget/6) }

// measure verifies and times a setting. cut says that the end came first.
func (s *search) measure(ctx context.Context, setting Setting, end time.Time, confirming bool) (trial Trial, cut bool, err error) {
	s.announce(setting, confirming)
	isDefault, limit := setting.Variant == "", s.patience()
	deadline := time.Now().Add(limit)
	if isDefault || deadline.After(end) {
		deadline = end
	}
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	result, err := s.runner.Run(limited, s.request(setting), nil)
	trial = Trial{Setting: setting}
	switch {
	case ctx.Err() != nil:
		return trial, false, ctx.Err()
	case err != nil && limited.Err() != nil:
		trial.Status, trial.Reason = profiler.TimedOut, fmt.Sprintf("given up after %s", limit.Round(100*time.Millisecond))
		return trial, deadline.Equal(end), nil
	case errors.Is(err, profiler.ErrBadInput) && !isDefault:
		// Its own buffers, such as packed operands, do not fit.
		trial.Status, trial.Reason = profiler.Unsupported, err.Error()
	case err != nil:
		return trial, false, err
	default:
		plan := result.Plans[0]
		if trial.Status, trial.Reason = plan.Status, plan.Reason; plan.Timing != nil {
			trial.MedianNS = max(1, plan.MedianNS)
		}
	}
	return trial, false, nil
}

func (s *search) request(setting Setting) profiler.Request {
	const samples = 10
	request := s.Request
	request.Options = setting.Options()
	request.Options.Templates = s.Request.Options.Templates
	request.Fusion = map[string]profiler.Fusion{profiler.Fused: profiler.FusionOn, profiler.Unfused: profiler.FusionOff}[s.Fusion]
	request.Device, request.Goal, request.NoPeaks, request.Tuned, request.Breakdown = s.Device.Index, profiler.GoalTime, true, nil, false
	whole := s.Request.Budget
	request.Budget = max(min(max(whole/300, 40*time.Millisecond), 300*time.Millisecond), min(samples*time.Duration(s.leader.MedianNS), whole/100))
	return request
}

func (s *search) announce(setting Setting, confirming bool) {
	left := max(0, time.Until(s.end))
	progress := Progress{Fusion: s.Fusion, Setting: setting, Confirming: confirming, Gain: 1, Left: left, Done: 1 - float64(left)/float64(s.Request.Budget)}
	for _, each := range s.searches {
		progress.Tried += len(each.Trials)
	}
	if s.leader.MedianNS > 0 && s.Trials[0].MedianNS > 0 {
		progress.Gain = float64(s.Trials[0].MedianNS) / float64(s.leader.MedianNS)
	}
	s.progress(progress)
}
