package ui

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gputop/internal/text"
	"gputop/internal/wording"
	"gputop/profiler"
	"gputop/ui/internal/draw"
)

const planLabelWidth = 8

func throughputPane() *panel { return &panel{title: "Throughput", rows: (*model).throughputRows} }

func timedPlans(result profiler.Result) []profiler.Plan {
	return slices.DeleteFunc(slices.Clone(result.Plans), func(p profiler.Plan) bool { return p.Timing == nil })
}

func (m *model) throughputRows(width, _ int) []row {
	if m.last == nil {
		return message(width, draw.Plain, "Press Enter to build, verify and time this problem, fused and unfused.")
	}
	p, result := page{width: width}, m.last.result
	m.staleNote(&p)
	if s := result.Speedup; s != nil {
		role := map[string]draw.Role{"faster": draw.Good, "slower": draw.Bad, "same": draw.Plain, "unclear": draw.Caution}[s.Verdict]
		p.add(draw.Strong.Of(fmt.Sprintf("speed-up %.2fx", s.Ratio)), role.Of("  "+wording.Verdict(*s)))
		p.add(draw.Faint.Of(fmt.Sprintf("95%% interval %.2fx to %.2fx", s.Interval[0], s.Interval[1])))
	}
	timed := timedPlans(result)
	if len(timed) > 0 {
		addBars(&p, "time", timed, func(plan profiler.Plan) (float64, string) {
			return float64(plan.MedianNS), text.Duration(plan.MedianNS)
		})
		addBars(&p, "throughput", timed, func(plan profiler.Plan) (float64, string) { return plan.OpsPerS, wording.Throughput(result, plan) })
		addBars(&p, "bandwidth", timed, func(plan profiler.Plan) (float64, string) { return plan.BytesPerS, text.Bandwidth(plan.BytesPerS) })
		m.addChangeSinceLastTime(&p)
	}
	addVerification(&p, result)
	if len(timed) > 0 {
		addSamples(&p, timed)
		addTimeline(&p, timed)
	}
	return p.rows
}

func planLabel(fusion string) draw.Span { return planRole(fusion).Of(draw.Pad(fusion, planLabelWidth)) }

func addBars(p *page, title string, plans []profiler.Plan, measure func(profiler.Plan) (float64, string)) {
	const figureWidth = 14
	p.gap()
	p.heading(draw.Strong, title, "")
	var most float64
	for _, plan := range plans {
		value, _ := measure(plan)
		most = max(most, value)
	}
	for _, plan := range plans {
		value, figure := measure(plan)
		bar := draw.Bar(planRole(plan.Fusion), value/most, p.width-planLabelWidth-figureWidth)
		p.add(draw.Line{planLabel(plan.Fusion)}.Then(bar...).Then(draw.Plain.Of(fmt.Sprintf("%*s", figureWidth, figure)))...)
	}
}

// addChangeSinceLastTime shows what an edit or an override did.
func (m *model) addChangeSinceLastTime(p *page) {
	for _, earlier := range slices.Backward(m.history) {
		now := m.last.result
		if earlier.number < m.last.number && earlier.result.Problem == now.Problem && earlier.result.Device.Index == now.Device.Index &&
			len(timedPlans(earlier.result)) > 0 {
			p.gap()
			p.heading(draw.Strong, fmt.Sprintf("against run %d", earlier.number), "")
			addChanges(p, earlier.result, now)
			return
		}
	}
}

func addChanges(p *page, before, after profiler.Result) {
	for _, now := range timedPlans(after) {
		for _, then := range timedPlans(before) {
			if then.Fusion != now.Fusion {
				continue
			}
			percent := 100 * (float64(now.MedianNS)/float64(then.MedianNS) - 1)
			verdict := draw.Faint.Of("within noise")
			if now.IntervalNS[1] < then.IntervalNS[0] {
				verdict = draw.Good.Of("less time")
			} else if now.IntervalNS[0] > then.IntervalNS[1] {
				verdict = draw.Bad.Of("more time")
			}
			p.add(planLabel(now.Fusion), draw.Plain.Of(fmt.Sprintf("%+.1f%% ", percent)), verdict, draw.Faint.Of(", was "+text.Duration(then.MedianNS)))
		}
	}
}

func addVerification(p *page, result profiler.Result) {
	p.gap()
	p.heading(draw.Strong, "verification", "")
	for _, plan := range result.Plans {
		mark, role := draw.Good.Of("✓ "), draw.Plain
		if plan.Status != profiler.OK {
			mark, role = draw.Bad.Of("✗ "), draw.Bad
		}
		p.wrapAfter(mark, role, plan.Fusion+": "+wording.Outcome(plan))
	}
	if len(result.EditedTemplates) > 0 {
		p.wrap("! ", draw.Caution, "edited: "+strings.Join(result.EditedTemplates, ", "))
	}
	for _, warning := range result.Warnings {
		p.wrap("! ", draw.Caution, warning)
	}
}

// addSamples gives both plans the same relative scale, so that their spreads compare.
func addSamples(p *page, plans []profiler.Plan) {
	spread := 0.005
	for _, plan := range plans {
		sorted := slices.Sorted(slices.Values(plan.SamplesNS))
		for _, tail := range []int64{sorted[len(sorted)/20], sorted[len(sorted)-1-len(sorted)/20]} {
			spread = max(spread, 1.25*math.Abs(float64(tail)/float64(plan.MedianNS)-1))
		}
	}
	p.gap()
	p.heading(draw.Strong, "samples", fmt.Sprintf("%d each, median +-%.1f%%", plans[0].Samples, 100*spread))
	for _, plan := range plans {
		reach := int64(math.Ceil(spread * float64(plan.MedianNS)))
		p.add(planLabel(plan.Fusion), draw.Histogram(planRole(plan.Fusion), plan.SamplesNS, plan.MedianNS-reach, plan.MedianNS+reach, p.width-planLabelWidth))
	}
}

func addTimeline(p *page, plans []profiler.Plan) {
	const figureWidth = 9
	var end float64
	for _, plan := range plans {
		for _, kernel := range plan.Kernels {
			if e := kernel.Events; e != nil {
				end = max(end, float64(e.StartNS+e.StartToEndNS))
			}
		}
	}
	p.gap()
	p.heading(draw.Strong, "timeline", "with events")
	nameWidth := min(22, p.width/3)
	for _, plan := range plans {
		role := planRole(plan.Fusion)
		p.add(role.Of(plan.Fusion))
		for _, kernel := range plan.Kernels {
			if e := kernel.Events; e != nil {
				stretch := draw.Stretch(role, float64(e.StartNS)/end, float64(e.StartNS+e.StartToEndNS)/end, p.width-nameWidth-figureWidth-1)
				figure := draw.Plain.Of(fmt.Sprintf("%*s", figureWidth, text.Duration(e.StartToEndNS)))
				p.add(draw.Line{draw.Faint.Of(draw.Pad(" "+kernel.Name, nameWidth) + " ")}.Then(stretch...).Then(figure)...)
			}
		}
	}
}
