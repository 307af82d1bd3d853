package worker

import (
	"context"
	"sync"
	"time"

	"gputop/device"
	"gputop/profiler"
	"gputop/profiler/worker/internal/doctor"
)

// local carries requests to the workers of this machine.
type local struct {
	// turn guards main and everything below it.
	turn sync.Mutex
	main supervisor
	// drivers are those that main loads: all of them, until one has crashed.
	drivers load
	leftOut []device.Finding
	devices []device.Info

	// opened has the indexes of the devices that main holds a context on.
	opened sync.Map

	// monitor is a second worker, so that readings arrive while the first is busy or hung.
	monitorTurn sync.Mutex
	monitor     supervisor
}

func newLocal(command []string) *local {
	return &local{main: supervisor{command: command}, monitor: supervisor{command: command}}
}

func (l *local) exchange(ctx context.Context, request message, progress func(profiler.Progress)) (message, error) {
	if request.Sense != nil {
		return l.sense(ctx, request)
	}
	l.turn.Lock()
	defer l.turn.Unlock()
	defer func() {
		if !l.main.ready() {
			l.opened.Clear()
		}
	}()
	if request.Diagnose {
		return l.diagnose(ctx)
	}
	if err := l.loadDrivers(ctx); err != nil {
		return message{}, err
	}
	switch {
	case request.Probe != nil:
		l.opened.Store(*request.Probe, true)
	case request.Request != nil:
		l.opened.Store(request.Request.Device, true)
	default:
		return message{Devices: l.devices, Findings: append(doctor.Duplicates(l.devices), l.leftOut...)}, nil
	}
	return l.main.ask(ctx, request, profiler.Progress{Phase: "starting", Deadline: driverDeadline}, progress)
}

func (l *local) sense(ctx context.Context, request message) (message, error) {
	l.monitorTurn.Lock()
	defer l.monitorTurn.Unlock()
	reply, err := l.monitor.ask(ctx, request, profiler.Progress{Phase: "reading the sensors", Deadline: driverDeadline}, unheard)
	// In a container the driver's process ids are not ours, so the worker is counted out instead.
	if _, own := l.opened.Load(request.Sense.Device); own && reply.Readings.OtherProcesses != nil {
		*reply.Readings.OtherProcesses = max(0, *reply.Readings.OtherProcesses-1)
	}
	return reply, err
}

func (l *local) close() {
	l.turn.Lock()
	defer l.turn.Unlock()
	l.monitorTurn.Lock()
	defer l.monitorTurn.Unlock()
	l.main.stop(time.Second)
	l.monitor.stop(time.Second)
}
