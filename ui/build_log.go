package ui

import (
	"fmt"
	"strings"

	"gputop/internal/text"
	"gputop/internal/wording"
	"gputop/profiler"
	"gputop/ui/internal/draw"
)

func buildLogPane() *panel {
	pane := &panel{title: "Build log"}
	raw := false
	pane.rows = func(m *model, width, _ int) []row { return m.buildLogRows(width, raw) }
	pane.keys = []binding{
		{"enter", "go to source", "on an error or warning, show it in the generated source", do((*model).showSource), func(m *model) bool {
			at, _ := selected[place](m, pane)
			return at.diagnostic != nil
		}},
		{"v", "raw log", "show or hide the compiler's own words", do(func(*model) { raw = !raw }), func(m *model) bool { return m.last != nil }},
	}
	return pane
}

// staleNote opens a pane whose run is no longer the current setup's.
func (m *model) staleNote(p *page) {
	if m.isStale() {
		p.wrap("! ", draw.Caution, fmt.Sprintf("From run %d, before your changes. Enter runs them.", m.last.number))
	}
}

func (m *model) buildLogRows(width int, raw bool) []row {
	if m.last == nil {
		return message(width, draw.Faint, "Errors, warnings and each kernel's resources appear here after a run.")
	}
	p := page{width: width}
	m.staleNote(&p)
	for i, plan := range m.last.result.Plans {
		p.gap()
		p.heading(planRole(plan.Fusion), plan.Fusion, "")
		if plan.Status == profiler.Unsupported {
			p.wrap("✗ ", draw.Bad, plan.Reason)
		}
		for _, index := range helpersLast(plan) {
			addBuild(&p, place{run: m.last, plan: i, kernel: index}, raw)
		}
	}
	selection := m.last.result.Plans[0].Selection
	if len(selection) > 0 {
		p.gap()
		p.heading(draw.Strong, "variants", "")
	}
	for _, choice := range selection {
		mark, role := "  ", draw.Faint
		if choice.Chosen {
			mark, role = "● ", draw.Plain
		}
		p.wrap(mark, role, choice.Variant+": "+choice.Reason)
	}
	return p.rows
}

func addBuild(p *page, at place, raw bool) {
	kernel := at.outcome()
	mark := draw.Good.Of("✓ ")
	for _, d := range kernel.Diagnostics {
		if mark = draw.Caution.Of("! "); d.Severity == "error" {
			mark = draw.Bad.Of("✗ ")
			break
		}
	}
	took := text.Duration(kernel.BuildNS)
	if kernel.BuildCache == profiler.BuildDriverCache || kernel.BuildCache == profiler.BuildKept {
		took = "cached"
	} else if kernel.BuildNS == 0 {
		mark, took = draw.Faint.Of("- "), "not built"
	}
	// With something to fix, the cursor starts on that and not on the kernel's name.
	if len(kernel.Diagnostics) == 0 {
		p.item = at
	}
	p.add(draw.Apart(draw.Line{mark, draw.Strong.Of(kernel.Name)}, draw.Line{draw.Faint.Of(took)}, p.width)...)
	if p.item = nil; kernel.Resources != nil {
		r, role := kernel.Resources, draw.Faint
		if r.SpillBytes > 0 {
			role = draw.Caution
		}
		p.wrap("  ", role, wording.Resources(*r))
	}
	for _, entry := range kernel.Entries {
		p.wrap("  ", draw.Plain, entry.String())
		if entry.Resources != nil {
			p.wrap("    ", draw.Faint, wording.Resources(*entry.Resources))
		}
	}
	for _, d := range kernel.Diagnostics {
		role := map[bool]draw.Role{true: draw.Bad, false: draw.Caution}[d.Severity == "error"]
		at.diagnostic = &d
		p.item = at
		where := ""
		if d.File != "" {
			where = fmt.Sprintf(" %s:%d", d.File, d.Line)
		}
		p.add(role.Of("  "+d.Severity), draw.Strong.Of(where))
		p.item = nil
		p.wrap("    ", draw.Plain, d.Message)
		if d.Excerpt != "" {
			p.add(draw.Border.Of("    │ "), draw.Code.Of(d.Excerpt))
		}
		if d.Macro != "" {
			p.add(draw.Faint.Of("    in macro "), draw.Caution.Of(d.Macro))
		}
	}
	for line := range strings.Lines(kernel.BuildLog) {
		if raw {
			p.item = at
			p.wrap("  > ", draw.Faint, strings.TrimSpace(line))
		}
	}
	p.item = nil
}
