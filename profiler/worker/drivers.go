package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gputop/device"
	"gputop/device/opencl"
	"gputop/profiler"
	"gputop/profiler/worker/internal/doctor"
)

// loadDeadline allows for a box of eight GPUs that are not kept initialised.
const loadDeadline = 45 * time.Second

// load has a new worker load drivers. One that merely fails to load is no error.
func (s *supervisor) load(ctx context.Context, drivers load) (opencl.Outcome, error) {
	reply, err := s.ask(ctx, message{Load: &drivers}, profiler.Progress{Phase: "loading drivers", Deadline: loadDeadline}, unheard)
	if reply.Loaded == nil || len(reply.Loaded.Devices) == 0 {
		s.stop(0) // A process can load them only once.
	}
	if reply.Loaded == nil {
		return opencl.Outcome{}, err
	}
	return *reply.Loaded, nil
}

// loadDrivers gets the main worker ready. If that shows no device, it finds out why.
func (l *local) loadDrivers(ctx context.Context) error {
	if l.main.ready() {
		return nil
	}
	l.opened.Clear()
	outcome, err := l.main.load(ctx, l.drivers)
	if l.devices = outcome.Devices; len(l.devices) > 0 || err != nil && lossIn(err) == nil {
		return err
	}
	reply, err := l.diagnose(ctx)
	if err != nil || len(l.devices) > 0 {
		return err
	}
	first := slices.IndexFunc(reply.Findings, func(f device.Finding) bool { return f.Status == device.Problem })
	return &failure{kindNoDevice, fmt.Sprintf("no OpenCL device. %s", reply.Findings[first])}
}

// diagnose tries each driver in a worker of its own, and starts the main one afresh without any
// that crash. If that has no device, one of the findings is a problem.
func (l *local) diagnose(ctx context.Context) (message, error) {
	l.main.stop(time.Second)
	l.opened.Clear()
	survey := doctor.NewSurvey(opencl.Drivers(), func(only []string) (opencl.Outcome, error) {
		trial := supervisor{command: l.main.command}
		defer trial.stop(0)
		return trial.load(ctx, load{only})
	})
	l.drivers.Only, l.leftOut = survey.Sound()
	outcome, crash := l.main.load(ctx, l.drivers)
	if crash != nil && lossIn(crash) == nil {
		l.drivers, l.leftOut = load{}, nil // The trials were cancelled or could not start, and prove nothing.
		return message{}, crash
	}
	l.devices = outcome.Devices
	return message{Devices: l.devices, Findings: survey.Findings(doctor.ThisMachine(), outcome, crash)}, nil
}
