package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gputop/profiler"
)

// driverDeadline is for opening a device and probing it, and for reading its sensors.
const driverDeadline = 2 * time.Minute

// supervisor holds one worker to its deadlines. It starts one when it has none.
type supervisor struct {
	command []string
	running *process
}

// ask sends one message and waits for its answer. Until the worker says otherwise, it is at step.
func (s *supervisor) ask(ctx context.Context, request message, step profiler.Progress, progress func(profiler.Progress)) (message, error) {
	if err := ctx.Err(); err != nil {
		return message{}, err
	}
	if s.running == nil {
		var err error
		if s.running, err = start(s.command); err != nil {
			return message{}, err
		}
	}
	// If this fails the worker is dead, and await says why.
	go func(p *process) { _ = send(p.input, request) }(s.running)
	for {
		reply, err := s.await(ctx, step)
		if err != nil || reply.Progress == nil {
			return reply, err
		}
		step.Deadline = reply.Progress.Deadline
		if reply.Progress.Phase != "" {
			step.Phase = reply.Progress.Phase
		}
		progress(*reply.Progress)
	}
}

func (s *supervisor) await(ctx context.Context, step profiler.Progress) (message, error) {
	select {
	case <-ctx.Done():
		s.stop(0)
		return message{}, ctx.Err()
	case <-time.After(step.Deadline):
		s.stop(0)
		return message{}, &failure{kindTimedOut, fmt.Sprintf("no answer within %s while %s", step.Deadline.Round(time.Millisecond), step.Phase)}
	case reply, open := <-s.running.replies:
		switch {
		case !open && errors.Is(s.running.readErr, errOtherVersion):
			return message{}, errors.New(s.stop(0)) // The binary has been replaced, which is no driver's fault.
		case !open:
			return message{}, &failure{kindCrashed, fmt.Sprintf("the worker died while %s: %s", step.Phase, s.stop(time.Second))}
		case reply.Failure != nil && reply.Failure.Kind == kindDeviceFault:
			// After a faulting kernel, every later call in that process fails.
			s.stop(0)
			return message{}, &failure{kindCrashed, fmt.Sprintf("the device failed while %s: %s", step.Phase, reply.Failure)}
		case reply.Failure != nil:
			return message{}, reply.Failure
		}
		return reply, nil
	}
}

// ready reports whether there is a worker. One that died while idle is cleared away, so that
// the next request is not blamed for it.
func (s *supervisor) ready() bool {
	if s.running != nil {
		select {
		case <-s.running.ended:
			s.stop(0)
		default:
		}
	}
	return s.running != nil
}

func (s *supervisor) stop(grace time.Duration) (how string) {
	if s.running != nil {
		how, s.running = s.running.stop(grace), nil
	}
	return how
}
