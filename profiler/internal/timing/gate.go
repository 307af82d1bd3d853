package timing

import (
	"time"

	"gputop/device"
)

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
func (g *gate) learn() (lasted time.Duration, err error) {
	defer g.queue.Release(g.kernel)
	defer g.queue.Release(g.event)
	times, err := g.queue.Times(g.event)
	if times.End > times.Start {
		g.nsPerSpin = float64(times.End-times.Start) / float64(g.spins)
	}
	return time.Duration(max(0, times.End-times.Start)), err
}
