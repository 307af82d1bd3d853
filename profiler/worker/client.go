package worker

import (
	"context"
	"fmt"
	"sync/atomic"

	"gputop/device"
	"gputop/profiler"
)

// carrier takes one request to a worker, and waits for its answer.
type carrier interface {
	exchange(ctx context.Context, request message, progress func(profiler.Progress)) (message, error)
	close()
}

func unheard(profiler.Progress) {}

// Client is a profiler.Runner that starts a worker when it needs one. Calls take turns.
type Client struct {
	carrier carrier
	// remote is the carrier, or nil on this machine.
	remote   *remote
	warnings atomic.Pointer[[]device.Finding]
}

// NewClient takes the command line that runs Serve on this machine.
func NewClient(command ...string) *Client { return &Client{carrier: newLocal(command)} }

// Close ends the workers. Cancel any call that is under way first.
func (c *Client) Close() { c.carrier.close() }

// exchange lets no reply through that callers could trip over, and names the machine in errors.
func (c *Client) exchange(ctx context.Context, request message, progress func(profiler.Progress)) (message, error) {
	reply, err := c.carrier.exchange(ctx, request, progress)
	if err == nil {
		err = vet(request, reply)
	}
	if err == nil {
		return reply, nil
	}
	return message{}, c.named(err)
}

func (c *Client) named(err error) error {
	if err == nil || c.remote == nil {
		return err
	}
	return fmt.Errorf("%s: %w", c.Label(), err)
}

// Devices lists the devices, GPUs first.
func (c *Client) Devices(ctx context.Context) ([]device.Info, error) {
	reply, err := c.exchange(ctx, message{List: true}, unheard)
	c.warnings.Store(&reply.Findings)
	return reply.Devices, err
}

// Warnings are about the last list of devices: drivers left out, and cards that it has twice.
func (c *Client) Warnings() []device.Finding {
	if warnings := c.warnings.Load(); warnings != nil {
		return *warnings
	}
	return nil
}

// Probe describes one device with its features.
func (c *Client) Probe(ctx context.Context, index int) (device.Info, error) {
	reply, err := c.exchange(ctx, message{Probe: &index}, unheard)
	if lossIn(err) != nil {
		return device.Info{}, &failure{kindNoDevice, fmt.Sprintf("device %d has a broken driver: %v", index, err)}
	}
	if err != nil {
		return device.Info{}, err
	}
	return reply.Devices[0], nil
}

// Readings takes a device's and its host's readings.
func (c *Client) Readings(ctx context.Context, info device.Info) (device.Readings, error) {
	reply, err := c.exchange(ctx, message{Sense: &sense{info.Index, info.PCIAddress}}, unheard)
	return reply.Readings, err
}
