package ui

import (
	"fmt"
	"strings"

	"gputop/internal/text"
	"gputop/profiler"
	"gputop/ui/internal/draw"
)

// addBreakdown marks a saving whose interval holds zero with a question mark.
func addBreakdown(p *page, breakdown *profiler.Breakdown) {
	const figureWidth = 11
	if breakdown == nil {
		return
	}
	p.gap()
	p.heading(draw.Strong, "saved by fusing", "each step in turn")
	most, nameWidth := int64(1), min(22, p.width/3)
	for _, saving := range breakdown.All() {
		if saving.SavedNS != nil {
			most = max(most, *saving.SavedNS)
		}
	}
	for i, saving := range breakdown.All() {
		name, role := saving.Step, draw.Fused
		if i == len(breakdown.Steps) {
			name, role = "chain apart", draw.Unfused
		}
		label := draw.Plain.Of(draw.Pad(name, nameWidth) + " ")
		if saving.SavedNS == nil {
			p.wrapAfter(label, draw.Bad, strings.TrimSuffix(string(saving.Status)+": "+saving.Reason, ": "))
			continue
		}
		figure := text.SignedDuration(float64(*saving.SavedNS))
		if saving.SavedIntervalNS[0] <= 0 && saving.SavedIntervalNS[1] >= 0 {
			figure = "?" + figure
		}
		bar := draw.Bar(role, float64(*saving.SavedNS)/float64(most), p.width-nameWidth-figureWidth-1)
		p.add(draw.Line{label}.Then(bar...).Then(draw.Plain.Of(fmt.Sprintf("%*s", figureWidth, figure)))...)
	}
	if breakdown.ChainKernel != nil {
		p.wrap("", draw.Faint, "Chain apart is the main kernel, and then one kernel for every step.")
	}
}
