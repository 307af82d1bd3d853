package ui

import (
	"fmt"

	"gputop/profiler"
	"gputop/ui/internal/draw"
)

// page is a panel's content being laid out.
type page struct {
	rows  []row
	width int
	// item goes with each row that is added.
	item any
}

func (p *page) add(spans ...draw.Span) { p.rows = append(p.rows, row{line: spans, item: p.item}) }

func (p *page) gap() {
	if len(p.rows) > 0 {
		p.rows = append(p.rows, row{})
	}
}

func (p *page) wrap(prefix string, role draw.Role, text string) {
	p.wrapAfter(role.Of(prefix), role, text)
}

func (p *page) wrapAfter(prefix draw.Span, role draw.Role, text string) {
	for _, line := range draw.Wrap(prefix, role, text, p.width) {
		p.add(line...)
	}
}

func (p *page) heading(role draw.Role, title, note string) {
	line := draw.Line{role.Of(title), draw.Faint.Of(" " + note)}
	if note != "" {
		line = line.Then(draw.Spaces(1))
	}
	p.add(line.Then(draw.Border.Of(draw.Repeat("─", p.width-line.Width())))...)
}

func message(width int, role draw.Role, text string) []row {
	p := page{width: width}
	p.wrap("", role, text)
	return p.rows
}

func (p *page) addPlot(lines []draw.Line, caption string) {
	for _, line := range lines {
		p.add(line...)
	}
	p.add(draw.Spaces((p.width-len(caption))/2), draw.Faint.Of(caption))
}

func planRole(fusion string) draw.Role {
	if fusion == profiler.Fused {
		return draw.Fused
	}
	return draw.Unfused
}

const planLabelWidth = 8

func planLabel(fusion string) draw.Span {
	return planRole(fusion).Of(fmt.Sprintf("%-*s ", planLabelWidth-1, fusion))
}
