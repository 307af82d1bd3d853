package ui

import (
	"fmt"
	"io"

	tea "charm.land/bubbletea/v2"

	"gputop/ui/internal/draw"
)

// whenReady does something that needs the device: now, once it is open, or after connecting again.
func (m *model) whenReady(action event) tea.Cmd {
	switch {
	case !m.config.Host.Connected():
		return m.reconnect(action)
	case m.device != nil:
		return action(m)
	case m.deviceErr != nil:
		m.complain(m.deviceErr)
	default:
		m.pending = action
	}
	return nil
}

// reconnect lets go of the terminal, since ssh may prompt and a launcher may wait. It opens the
// device anew, since a scheduler may have given another.
func (m *model) reconnect(then event) tea.Cmd {
	m.cancelJob()
	wanted := m.config.Device
	if m.device != nil {
		wanted = fmt.Sprint(m.device.Index)
	}
	connect := &onTerminal{run: func(notes io.Writer) error { return m.config.Host.Connect(m.ctx, notes) }}
	return tea.Exec(connect, func(err error) tea.Msg {
		return event(func(m *model) tea.Cmd {
			if err != nil {
				m.complain(err)
				return nil
			}
			m.say(draw.Good, "connected to %s again", m.config.Host.Label)
			m.pending = then
			return m.listDevices(wanted)
		})
	})
}

// onTerminal is a function as a tea.ExecCommand.
type onTerminal struct {
	run   func(notes io.Writer) error
	notes io.Writer
}

func (c *onTerminal) Run() error { return c.run(c.notes) }

func (c *onTerminal) SetStdin(io.Reader) {}

func (c *onTerminal) SetStdout(io.Writer) {}

func (c *onTerminal) SetStderr(notes io.Writer) { c.notes = notes }
