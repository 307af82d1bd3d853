package ui

import (
	"fmt"
	"math"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"gputop/device"
	"gputop/internal/text"
	"gputop/kernels/op"
	"gputop/profiler"
	"gputop/ui/internal/draw"
)

// roofs are measured, by a large copy and a large GEMM, and not taken from a data sheet.
type roofs struct{ bytesPerS, opsPerS float64 }

// roofProblems gives the copy and the GEMM for a result's device and type.
func roofProblems(result profiler.Result) (copying, multiplying string, integer bool) {
	inputs := op.F32
	if problem, err := op.Parse(strings.Fields(result.Problem)); err == nil && problem.Kind == op.GEMM {
		inputs = problem.Sources[0].Type
	}
	info, side := result.Device, 4096
	if info.Type == device.CPU || info.ComputeUnits < 40 {
		side = 768
	}
	bytes := min(1<<30, info.MemoryBytes/64, info.MaxAllocBytes/2)
	return fmt.Sprintf("reorder %d", bytes/4/1024*1024), fmt.Sprintf("gemm %[1]dx%[1]dx%[1]d --trans nt --dt %s", side, inputs), !inputs.IsFloat()
}

func roofKey(result profiler.Result) string {
	_, multiplying, _ := roofProblems(result)
	return fmt.Sprint(result.Device.Index, multiplying)
}

func (m *model) showRoofline() tea.Cmd {
	m.screen = &panel{title: "Roofline", rows: (*model).rooflineRows}
	if m.last == nil || m.last.setup.arguments() != m.setup.arguments() {
		return m.runThen((*model).measureRoofs)
	}
	return m.measureRoofs()
}

func (m *model) measureRoofs() tea.Cmd {
	subject := m.last.result
	if m.roofs[roofKey(subject)] != nil || len(timedPlans(subject)) == 0 {
		return nil
	}
	measure := func(label, problem string, then func(*model, profiler.Plan) tea.Cmd) tea.Cmd {
		request := profiler.Request{Problem: problem, Device: subject.Device.Index, Seed: defaultSeed, Budget: 500 * time.Millisecond}
		return m.start(label, request, func(m *model, result profiler.Result, err error) tea.Cmd {
			if err == nil && result.OK() {
				return then(m, result.Plans[0])
			}
			if m.complain(err); err == nil {
				m.say(draw.Bad, "✗ %s: %s", problem, result.Plans[0].Reason)
			}
			return nil
		})
	}
	copying, multiplying, _ := roofProblems(subject)
	return measure("memory roof: ", copying, func(_ *model, copied profiler.Plan) tea.Cmd {
		return measure("compute roof: ", multiplying, func(m *model, multiplied profiler.Plan) tea.Cmd {
			m.roofs[roofKey(subject)] = &roofs{copied.BytesPerS, multiplied.OpsPerS}
			return nil
		})
	})
}

func (r roofs) at(intensity float64) float64 { return min(r.opsPerS, intensity*r.bytesPerS) }

func intensityOf(plan profiler.Plan) float64 { return plan.OpsPerS / plan.BytesPerS }

func (m *model) rooflineRows(width, height int) []row {
	if m.last == nil || m.roofs[roofKey(m.last.result)] == nil || len(timedPlans(m.last.result)) == 0 {
		if m.job != nil {
			return message(width, draw.Faint, "Measuring...")
		}
		return message(width, draw.Faint, "A roofline needs a timed run and the device's roofs. Press r to measure them.")
	}
	plans, roof := timedPlans(m.last.result), *m.roofs[roofKey(m.last.result)]
	_, _, integer := roofProblems(m.last.result)
	p, ridge := page{width: width}, roof.opsPerS/roof.bytesPerS
	m.staleNote(&p)
	x := draw.Axis{Lo: ridge / 8, Hi: ridge * 4, Log: true, Label: func(v float64) string { return fmt.Sprintf("%g", v) }}
	y := draw.Axis{Lo: roof.opsPerS, Hi: roof.opsPerS * 1.3, Log: true, Label: func(v float64) string { return text.Throughput(v, integer) }}
	for _, plan := range plans {
		x.Lo, x.Hi = min(x.Lo, intensityOf(plan)/2), max(x.Hi, intensityOf(plan)*2)
		y.Lo, y.Hi = min(y.Lo, plan.OpsPerS/2, roof.at(x.Lo)), max(y.Hi, plan.OpsPerS*1.3)
		bound := map[bool]string{true: "memory", false: "compute"}[intensityOf(plan) < ridge]
		p.add(planMark(plan.Fusion), draw.Spaces(1), planLabel(plan.Fusion), draw.Plain.Of(fmt.Sprintf("%s at %.3g operations a byte: %.0f%% of the %s roof",
			y.Label(plan.OpsPerS), intensityOf(plan), 100*plan.OpsPerS/roof.at(intensityOf(plan)), bound)))
	}
	p.wrap("· ", draw.Faint, fmt.Sprintf("roofs measured here: a large copy at %s, and a large GEMM of this type at %s. Data that fits a cache can pass the first.",
		text.Bandwidth(roof.bytesPerS), y.Label(roof.opsPerS)))
	plot := draw.NewPlot(x, y, width, height-len(p.rows)-1)
	plot.Curve(roof.at, draw.Plain.Of("·"))
	for _, plan := range plans {
		plot.Mark(intensityOf(plan), plan.OpsPerS, planMark(plan.Fusion))
	}
	var ticks []float64
	for power := math.Ceil(math.Log2(x.Lo)); power <= math.Log2(x.Hi); power++ {
		ticks = append(ticks, math.Exp2(power))
	}
	p.addPlot(plot.Lines(ticks), "operations per byte")
	return p.rows
}

func planMark(fusion string) draw.Span { return planRole(fusion).Of(strings.ToUpper(fusion[:1])) }

func (p *page) addPlot(lines []draw.Line, caption string) {
	for _, line := range lines {
		p.add(line...)
	}
	p.add(draw.Spaces((p.width-len(caption))/2), draw.Faint.Of(caption))
}
