// Package worker keeps the driver in a child process, where it can crash, hang and print
// without taking gputop along.
//
// The two ends exchange JSON lines, each followed by the raw bytes of any tensors that it
// lists. The client owns the deadlines, and never replays the plan that killed a worker.
package worker

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"gputop/device"
	"gputop/profiler"
)

const protocolVersion = 1

// message is any line in either direction. One of its groups of fields is set.
type message struct {
	// From the client.
	List  bool `json:"list,omitempty"`
	Probe *int `json:"probe,omitempty"`
	// Sense asks for the readings at a PCI address.
	Sense   *string           `json:"sense,omitempty"`
	Request *profiler.Request `json:"request,omitempty"`

	// From the worker. Anything but Progress ends an exchange.
	Hello    int                `json:"gputop_worker,omitempty"`
	Progress *profiler.Progress `json:"progress,omitempty"`
	Devices  []device.Info      `json:"devices,omitempty"`
	Readings device.Readings    `json:"readings,omitzero"`
	Result   *profiler.Result   `json:"result,omitempty"`
	Failure  *failure           `json:"failure,omitempty"`

	Attached []attachment `json:"attached,omitempty"`
	tensors  map[string][]byte
}

type attachment struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// failure is an error that crosses the pipe.
type failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

const (
	kindBadInput    = "bad_input"
	kindNoDevice    = "no_device"
	kindDeviceFault = "device_fault"
)

func (f *failure) Error() string { return f.Message }

func (f *failure) Is(target error) bool {
	return target == profiler.ErrBadInput && f.Kind == kindBadInput || target == profiler.ErrNoDevice && f.Kind == kindNoDevice
}

func send(to io.Writer, m message) error {
	for name, data := range m.tensors {
		m.Attached = append(m.Attached, attachment{name, int64(len(data))})
	}
	if err := json.NewEncoder(to).Encode(m); err != nil {
		return err
	}
	for _, a := range m.Attached {
		if _, err := to.Write(m.tensors[a.Name]); err != nil {
			return err
		}
	}
	return nil
}

func receive(from *bufio.Reader) (message, error) {
	var m message
	line, err := from.ReadBytes('\n')
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(line, &m); err != nil {
		return m, fmt.Errorf("unreadable message: %w", err)
	}
	m.tensors = map[string][]byte{}
	for _, a := range m.Attached {
		// The buffer grows as bytes arrive, so a wrong size cannot claim memory.
		var data bytes.Buffer
		if _, err := io.CopyN(&data, from, a.Bytes); err != nil {
			return m, errors.Join(io.ErrUnexpectedEOF, err)
		}
		m.tensors[a.Name] = data.Bytes()
	}
	return m, nil
}
