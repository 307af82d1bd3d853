package ui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"gputop/device"
)

const (
	sensorInterval = time.Second
	graphLength    = 16
)

// sensors holds the latest readings, and recent load for the graphs.
type sensors struct {
	device.Readings
	busy, hostBusy []float64
}

func withLatest(shares []float64, percent *float64) []float64 {
	if percent == nil {
		return nil
	}
	return append(shares[max(0, len(shares)-graphLength+1):], *percent/100)
}

// pollSensors waits, takes one reading and asks for the next. It is one command because
// every message costs a frame.
func (m *model) pollSensors(wait time.Duration) tea.Cmd {
	info := device.Info{Index: -1}
	if m.device != nil {
		info = *m.device
	}
	return background(func() event {
		time.Sleep(wait)
		// A failure leaves every reading absent, which is how it is shown.
		readings, _ := m.config.Runner.Readings(m.ctx, info)
		return func(m *model) tea.Cmd {
			if s := m.sensors; m.device == nil || m.device.Index == info.Index {
				m.sensors = sensors{readings, withLatest(s.busy, readings.BusyPercent), withLatest(s.hostBusy, readings.HostBusyPercent)}
			}
			return m.pollSensors(sensorInterval)
		}
	})
}
