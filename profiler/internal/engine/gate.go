package engine

import (
	_ "embed"
	"fmt"
	"time"

	"gputop/device"
)

//go:embed gate.cl
var gateSource string

const (
	longestGate = 20 * time.Millisecond
	// mostSpins bounds the gate even where the device's clock misleads.
	mostSpins = 1 << 24
)

// gate holds the queue shut while the host fills it. Without it, short kernels would be
// timed at the pace of the host's calls, which doubles the apparent gain from fusion.
type gate struct {
	queue     device.Queue
	program   device.Program
	sink      device.Buffer
	nsPerSpin float64

	spins  uint32
	kernel device.Kernel
	event  device.Event
}

func (r *run) newGate() (*gate, error) {
	b := r.programs.build(source{text: gateSource})
	if b.err != nil {
		return nil, fmt.Errorf("building the timing gate: %w", b.err)
	}
	sink, err := r.queue.Alloc(4)
	if err != nil {
		return nil, err
	}
	r.owned = append(r.owned, sink)
	// The first guess is slow, so the first gate errs on the short side.
	return &gate{queue: r.queue, program: b.program, sink: sink, nsPerSpin: 10}, nil
}

func (g *gate) shut(length time.Duration) (err error) {
	g.spins = uint32(min(float64(min(length, longestGate))/g.nsPerSpin, mostSpins)) + 1
	if g.kernel, err = g.queue.Bind(g.program, "gate", g.sink, g.spins); err != nil {
		return err
	}
	if g.event, err = g.queue.Launch(g.kernel, device.Grid{Groups: 1, GroupSize: 1}, true); err != nil {
		return err
	}
	return g.queue.Flush()
}

// learn takes the device's speed from a gate that has ended, and releases it.
func (g *gate) learn() error {
	defer g.queue.Release(g.kernel)
	defer g.queue.Release(g.event)
	times, err := g.queue.Times(g.event)
	if times.End > times.Start {
		g.nsPerSpin = float64(times.End-times.Start) / float64(g.spins)
	}
	return err
}
