package worker

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"gputop/device"
	"gputop/device/opencl"
	"gputop/device/telemetry"
	"gputop/profiler"
	"gputop/profiler/internal/engine"
)

// server answers requests inside a worker.
type server struct {
	replies io.Writer
	devices []opencl.Device
	engines map[int]*engine.Engine
}

func (s *server) work(requests <-chan message) {
	// Some drivers keep state for each thread.
	runtime.LockOSThread()
	for request := range requests {
		s.reply(s.answer(request))
		if request.Request != nil {
			debug.FreeOSMemory()
		}
	}
}

func (s *server) reply(m message) {
	// A write fails only when the client has gone, and then standard input closes too.
	if err := send(s.replies, m); err != nil && m.Failure == nil {
		s.reply(message{Failure: &failure{Message: "the worker could not send its reply: " + err.Error()}})
	}
}

func (s *server) answer(request message) message {
	switch {
	case request.Sense != nil:
		return message{Readings: telemetry.Read(request.Sense.PCIAddress)}
	case request.Load != nil:
		var outcome opencl.Outcome
		s.devices, outcome = opencl.Load(request.Load.Only)
		return message{Loaded: &outcome}
	case request.Probe != nil:
		e, failed := s.open(*request.Probe)
		if failed != nil {
			return message{Failure: failed}
		}
		return message{Devices: []device.Info{e.Info()}}
	case request.Request != nil:
		request.Request.Tensors = request.tensors
		return s.run(*request.Request)
	}
	return message{Failure: &failure{Message: "the worker does not know this request"}}
}

func (s *server) open(index int) (*engine.Engine, *failure) {
	if index < 0 || index >= len(s.devices) {
		return nil, &failure{kindBadInput, fmt.Sprintf("there is no device %d", index)}
	}
	if s.engines[index] == nil {
		info := s.devices[index].Info
		s.reply(message{Progress: &profiler.Progress{Phase: "opening " + info.Name, Deadline: driverDeadline}})
		queue, err := s.devices[index].Open()
		if err != nil {
			return nil, &failure{kindNoDevice, fmt.Sprintf("%s cannot be opened, perhaps because another process holds it or its memory: %v", info.Name, err)}
		}
		s.engines[index] = engine.New(info, queue)
	}
	return s.engines[index], nil
}

func (s *server) run(request profiler.Request) message {
	e, failed := s.open(request.Device)
	if failed != nil {
		return message{Failure: failed}
	}
	result, err := e.Run(request, func(progress profiler.Progress) { s.reply(message{Progress: &progress}) })
	switch {
	case errors.Is(err, profiler.ErrBadInput):
		return message{Failure: &failure{kindBadInput, err.Error()}}
	case err != nil:
		return message{Failure: &failure{kindDeviceFault, err.Error()}}
	}
	return message{Result: &result, tensors: result.Tensors}
}
