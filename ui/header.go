package ui

import (
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"gputop/device"
	"gputop/profiler"
	"gputop/ui/internal/draw"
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

func remember(shares []float64, percent *float64) []float64 {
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
				m.sensors = sensors{readings, remember(s.busy, readings.BusyPercent), remember(s.hostBusy, readings.HostBusyPercent)}
			}
			return m.pollSensors(sensorInterval)
		}
	})
}

func reading(value *float64, format string) draw.Span {
	if value == nil {
		return draw.Faint.Of("-")
	}
	return draw.Plain.Of(fmt.Sprintf(format, *value))
}

func labelled(label string, spans ...draw.Span) draw.Line {
	return draw.Line{draw.Faint.Of("  " + label + " ")}.Then(spans...)
}

func memory(used, total *float64) draw.Line {
	if used == nil || total == nil {
		return labelled("mem", reading(nil, ""))
	}
	return labelled("mem", draw.Plain.Of(fmt.Sprintf("%.1f/%.0f GiB", *used/(1<<30), *total/(1<<30))))
}

// fitting joins as many of the parts as the width allows.
func fitting(width int, parts ...draw.Line) (line draw.Line) {
	for _, part := range parts {
		if line.Width()+part.Width() < width {
			line = line.Then(part...)
		}
	}
	return line.Then(draw.Spaces(1))
}

func (s sensors) deviceParts(graph int) []draw.Line {
	// What would spoil a measurement comes first, so that it is the last to be cut.
	var alarms, calm []draw.Line
	if s.Throttle != "" && s.Throttle != "none" {
		alarms = append(alarms, draw.Line{draw.Caution.Of("  ! throttled: " + s.Throttle)})
	} else {
		calm = append(calm, labelled("throttle", map[bool]draw.Span{true: reading(nil, ""), false: draw.Plain.Of("none")}[s.Throttle == ""]))
	}
	if s.OtherProcesses != nil && *s.OtherProcesses > 0 {
		alarms = append(alarms, draw.Line{draw.Caution.Of(fmt.Sprintf("  ! other processes: %.0f", *s.OtherProcesses))})
	} else {
		calm = append(calm, labelled("others", reading(s.OtherProcesses, "%.0f")))
	}
	return append(append(alarms,
		labelled("GPU", draw.Sparkline(draw.Good, s.busy, graph).Then(draw.Spaces(1), reading(s.BusyPercent, "%3.0f%%"))...),
		memory(s.UsedBytes, s.TotalBytes), labelled("clock", reading(s.ClockMHz, "%.0f MHz")),
		labelled("temp", reading(s.Celsius, "%.0f°C")), labelled("power", reading(s.Watts, "%.0f W")),
	), calm...)
}

func (m *model) header() []draw.Line {
	name := draw.Line{draw.Accent.Of(" gputop  ")}
	switch {
	case m.device != nil:
		name = name.Then(draw.Strong.Of(m.device.Name), draw.Faint.Of(fmt.Sprintf("  #%d", m.device.Index)))
	case m.deviceErr != nil:
		name = name.Then(draw.Bad.Of("no device"))
	default:
		name = name.Then(draw.Faint.Of("loading the drivers..."))
	}
	s, graph := m.sensors, min(graphLength, m.width/16)
	host := fitting(m.width-name.Width(),
		labelled("host CPU", draw.Sparkline(draw.Accent, s.hostBusy, graph).Then(draw.Spaces(1), reading(s.HostBusyPercent, "%3.0f%%"))...),
		memory(s.HostUsedBytes, s.HostTotalBytes), labelled("load", reading(s.HostLoad, "%.1f")))
	gpu := fitting(m.width+1, s.deviceParts(graph)...)
	gpu[0].Text = gpu[0].Text[1:]

	fusion := draw.Line{draw.Faint.Of(" fusion ")}
	for _, mode := range []profiler.Fusion{profiler.FusionBoth, profiler.FusionOn, profiler.FusionOff} {
		fusion = fusion.Then(choice(string(mode), mode == m.setup.Request.Fusion))
	}
	shown := m.setup
	shown.Request.Fusion, shown.Request.Device = profiler.FusionBoth, 0
	problem := draw.Line{draw.Strong.Of(" " + draw.Pad(shown.arguments(), m.width-fusion.Width()-2))}
	return []draw.Line{draw.Apart(name, host, m.width), gpu, problem.Then(fusion...)}
}
