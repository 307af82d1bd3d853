package worker

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"gputop/device/opencl"
	"gputop/device/telemetry"
	"gputop/profiler"
	"gputop/profiler/internal/engine"
)

// driverDeadline is for loading drivers, opening a device and probing it.
const driverDeadline = 2 * time.Minute

// Serve is the worker's whole life. It returns when standard input closes, even while a
// kernel hangs, and the process must then exit.
func Serve() error {
	replies, err := takeStandardOutput()
	if err != nil {
		return err
	}
	if err := send(replies, message{Hello: protocolVersion}); err != nil {
		return err
	}
	requests := make(chan message, 1)
	go func() {
		// Some drivers keep state for each thread.
		runtime.LockOSThread()
		s := server{replies: replies, devices: sync.OnceValues(opencl.Devices), engines: map[int]*engine.Engine{}}
		for request := range requests {
			s.reply(s.answer(request))
			if request.Request != nil {
				debug.FreeOSMemory()
			}
		}
	}()
	for input := bufio.NewReader(os.Stdin); ; {
		request, err := receive(input)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		requests <- request
	}
}

// takeStandardOutput moves the protocol to a private descriptor, and sends whatever drivers
// and kernels print to standard error.
func takeStandardOutput() (*os.File, error) {
	private, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(private), "replies"), unix.Dup2(unix.Stderr, unix.Stdout)
}

type server struct {
	replies io.Writer
	devices func() ([]opencl.Device, error)
	engines map[int]*engine.Engine
}

func (s *server) reply(m message) {
	// A write fails only when the client has gone, and then standard input closes too.
	if err := send(s.replies, m); err != nil && m.Failure == nil {
		s.reply(message{Failure: &failure{Message: "the worker could not send its reply: " + err.Error()}})
	}
}

func (s *server) answer(request message) message {
	if request.Sense != nil {
		return message{Readings: telemetry.Read(*request.Sense)}
	}
	devices, err := s.devices()
	if err != nil {
		return message{Failure: &failure{kindNoDevice, "no OpenCL device: " + err.Error()}}
	}
	var reply message
	switch {
	case request.Probe != nil:
		e, failed := s.open(devices, *request.Probe)
		if reply.Failure = failed; failed == nil {
			reply.Devices = append(reply.Devices, e.Info())
		}
	case request.Request != nil:
		request.Request.Tensors = request.tensors
		return s.run(devices, *request.Request)
	default:
		for _, d := range devices {
			reply.Devices = append(reply.Devices, d.Info)
		}
	}
	return reply
}

func (s *server) open(devices []opencl.Device, index int) (*engine.Engine, *failure) {
	if index < 0 || index >= len(devices) {
		return nil, &failure{kindBadInput, fmt.Sprintf("there is no device %d", index)}
	}
	if s.engines[index] == nil {
		info := devices[index].Info
		s.reply(message{Progress: &profiler.Progress{Phase: "opening " + info.Name, Deadline: driverDeadline}})
		queue, err := devices[index].Open()
		if err != nil {
			return nil, &failure{kindNoDevice, fmt.Sprintf("%s cannot be opened, perhaps because another process holds it or its memory: %v", info.Name, err)}
		}
		s.engines[index] = engine.New(info, queue)
	}
	return s.engines[index], nil
}

func (s *server) run(devices []opencl.Device, request profiler.Request) message {
	e, failed := s.open(devices, request.Device)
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
