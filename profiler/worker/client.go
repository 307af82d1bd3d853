package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"gputop/device"
	"gputop/profiler"
)

// Client is a profiler.Runner that starts a worker when it needs one. Calls take turns.
type Client struct {
	command []string

	mutex   sync.Mutex
	running *process
	// opened has the indexes of the devices that the worker holds a context on.
	opened sync.Map
	// monitor is a second worker, so that readings arrive while the first is busy or hung.
	monitor *Client
}

// NewClient takes the command line that runs Serve.
func NewClient(command ...string) *Client {
	return &Client{command: command, monitor: &Client{command: command}}
}

// Close ends the worker. Cancel any call that is under way first.
func (c *Client) Close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.stop(time.Second)
	if c.monitor != nil {
		c.monitor.Close()
	}
}

func (c *Client) stop(grace time.Duration) (how string) {
	if c.running != nil {
		how, c.running = c.running.stop(grace), nil
	}
	c.opened.Clear()
	return how
}

// loss is a worker that crashed or hung.
type loss struct {
	status profiler.Status
	reason string
}

func (l loss) Error() string { return l.reason }

// exchange sends one message and waits for its answer.
func (c *Client) exchange(ctx context.Context, request message, progress func(profiler.Progress)) (message, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err := ctx.Err(); err != nil {
		return message{}, err
	}
	if c.running == nil {
		if err := c.connect(ctx); err != nil {
			return message{}, err
		}
	}
	if request.Probe != nil {
		c.opened.Store(*request.Probe, true)
	} else if request.Request != nil {
		c.opened.Store(request.Request.Device, true)
	}
	// If this fails the worker is dead, and await says why.
	go func(p *process) { _ = send(p.input, request) }(c.running)
	return c.await(ctx, progress)
}

func (c *Client) connect(ctx context.Context) (err error) {
	if c.running, err = start(c.command); err != nil {
		return err
	}
	hello, err := c.await(ctx, nil)
	if err == nil && hello.Hello != protocolVersion {
		c.stop(0)
		return fmt.Errorf("the worker speaks protocol %d, and this gputop speaks %d", hello.Hello, protocolVersion)
	}
	return err
}

func (c *Client) await(ctx context.Context, progress func(profiler.Progress)) (message, error) {
	step := profiler.Progress{Phase: "loading the drivers", Deadline: driverDeadline}
	for {
		select {
		case <-ctx.Done():
			c.stop(0)
			return message{}, ctx.Err()
		case <-time.After(step.Deadline):
			c.stop(0)
			return message{}, loss{profiler.TimedOut, fmt.Sprintf("no answer within %s while %s", step.Deadline.Round(time.Millisecond), step.Phase)}
		case reply, open := <-c.running.replies:
			switch {
			case !open:
				return message{}, loss{profiler.Crashed, fmt.Sprintf("the worker died while %s: %s", step.Phase, c.stop(time.Second))}
			case reply.Failure != nil && reply.Failure.Kind == kindDeviceFault:
				// After a faulting kernel, every later call in that process fails.
				c.stop(0)
				return message{}, loss{profiler.Crashed, fmt.Sprintf("the device failed while %s: %s", step.Phase, reply.Failure)}
			case reply.Failure != nil:
				return message{}, reply.Failure
			case reply.Progress == nil:
				return reply, nil
			}
			step.Deadline = reply.Progress.Deadline
			if reply.Progress.Phase != "" {
				step.Phase = reply.Progress.Phase
			}
			if progress != nil {
				progress(*reply.Progress)
			}
		}
	}
}

// Devices lists the devices, GPUs first.
func (c *Client) Devices(ctx context.Context) ([]device.Info, error) {
	return c.describe(ctx, message{List: true})
}

// Probe describes one device with its features.
func (c *Client) Probe(ctx context.Context, index int) (device.Info, error) {
	devices, err := c.describe(ctx, message{Probe: &index})
	if err != nil {
		return device.Info{}, err
	}
	return devices[0], nil
}

// Readings takes a device's and its host's readings.
func (c *Client) Readings(ctx context.Context, info device.Info) (device.Readings, error) {
	reply, err := c.monitor.exchange(ctx, message{Sense: &info.PCIAddress}, nil)
	// In a container the driver's process ids are not ours, so the worker is counted out instead.
	if _, own := c.opened.Load(info.Index); own && reply.Readings.OtherProcesses != nil {
		*reply.Readings.OtherProcesses = max(0, *reply.Readings.OtherProcesses-1)
	}
	return reply.Readings, err
}

func (c *Client) describe(ctx context.Context, request message) ([]device.Info, error) {
	reply, err := c.exchange(ctx, request, nil)
	if errors.As(err, new(loss)) || err == nil && len(reply.Devices) == 0 {
		return nil, &failure{kindNoDevice, fmt.Sprintf("an OpenCL driver is broken: %v", err)}
	}
	return reply.Devices, err
}

// Run profiles a request. If a plan kills the worker, that is the plan's status, and the
// other plan runs on a new worker.
func (c *Client) Run(ctx context.Context, request profiler.Request, progress func(profiler.Progress)) (profiler.Result, error) {
	var partial *profiler.Result
	var atWork string
	reply, err := c.exchange(ctx, message{Request: &request, tensors: request.Tensors}, func(p profiler.Progress) {
		if p.Partial != nil {
			partial = p.Partial
		}
		if p.Plan != "" {
			atWork = p.Plan
		}
		if progress != nil && p.Phase != "" {
			progress(p)
		}
	})
	var lost loss
	switch {
	case errors.As(err, &lost) && partial != nil && atWork != "":
		return c.salvage(ctx, request, progress, *partial, atWork, lost)
	case err != nil:
		return profiler.Result{}, err
	case reply.Result == nil:
		return profiler.Result{}, errors.New("the worker sent no result")
	}
	reply.Result.Tensors = reply.tensors
	return *reply.Result, nil
}

func (c *Client) salvage(ctx context.Context, request profiler.Request, progress func(profiler.Progress),
	result profiler.Result, blamed string, lost loss,
) (profiler.Result, error) {
	for i := range result.Plans {
		plan := &result.Plans[i]
		if plan.Fusion == blamed {
			plan.Fail(lost.status, lost.reason)
		}
		if plan.Status != profiler.OK {
			continue
		}
		request.Fusion = map[string]profiler.Fusion{profiler.Fused: profiler.FusionOn, profiler.Unfused: profiler.FusionOff}[plan.Fusion]
		alone, err := c.Run(ctx, request, progress)
		if err != nil {
			return profiler.Result{}, err
		}
		*plan, result.Tensors = alone.Plans[0], alone.Tensors
		for _, warning := range alone.Warnings {
			// A macro that only the blamed plan uses would be called idle in this one.
			if !slices.Contains(result.Warnings, warning) && !strings.HasPrefix(warning, "-D ") {
				result.Warnings = append(result.Warnings, warning)
			}
		}
	}
	return result, nil
}
