package ui

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gputop/kernels/jit"
	"gputop/sessions"
	"gputop/ui/internal/draw"
)

// over opens a screen from which Esc leads back to this one.
func (m *model) over(title string, layOut func(*page)) {
	under := m.screen
	back := binding{"esc enter", "back", "go back to the list", do(func(m *model) { m.screen = under }), nil}
	m.screen = &panel{title: title, keys: []binding{back}, rows: func(_ *model, width, _ int) []row {
		p := page{width: width}
		layOut(&p)
		return p.rows
	}}
}

func addOrigin(p *page, of *past, run sessions.Run) {
	p.wrap("", draw.Strong, of.about())
	when := ""
	if !run.Record.At.IsZero() {
		when = run.Record.At.Local().Format(", 2006-01-02 15:04")
	}
	p.wrap("", draw.Faint, fmt.Sprintf("%s, on %s, %s%s", of.name(), run.Device.Name, run.Host, when))
}

func (m *model) view(of *past) tea.Cmd { return m.viewWith(of, func(*page) {}) }

func (m *model) viewWith(of *past, more func(*page)) tea.Cmd {
	return m.withRuns(func(m *model, runs []sessions.Run) {
		m.over("Result", func(p *page) {
			addOrigin(p, of, runs[0])
			for _, override := range runs[0].Overrides {
				p.add(draw.Faint.Of("-D "), draw.Code.Of(override.Name+"="+override.Value))
			}
			addResult(p, runs[0].Result, func(*page) {})
			more(p)
		})
	}, of)
}

// compare takes the earlier run as the base, or else the one that was marked first.
func (m *model) compare(before, after *past) tea.Cmd {
	if before.session == after.session && before.number > after.number || before.own == nil && after.own == nil && before.entry.At.After(after.entry.At) {
		before, after = after, before
	}
	return m.withRuns(func(m *model, runs []sessions.Run) {
		differences := slices.DeleteFunc(sessions.Differences(runs[0], runs[1]), func(d sessions.Difference) bool { return d.What == "macro" })
		m.over("R"+after.name()[1:]+" against "+before.name(), func(p *page) {
			addOrigin(p, before, runs[0])
			addOrigin(p, after, runs[1])
			p.gap()
			p.heading(draw.Strong, "time", "")
			addChanges(p, runs[0].Result, runs[1].Result)
			p.gap()
			p.heading(draw.Strong, "what differs", "with the first main kernel's macros")
			for _, difference := range differences {
				p.wrap("! ", draw.Caution, difference.String())
			}
			addMacroDiff(p, runs[0].Plans[0].Main().Macros, runs[1].Plans[0].Main().Macros)
		})
	}, before, after)
}

func addMacroDiff(p *page, before, after []jit.Macro) {
	onlyIn := func(own, other []jit.Macro, mark draw.Span) {
		for _, macro := range own {
			if !slices.ContainsFunc(other, func(m jit.Macro) bool { return m.Name == macro.Name && m.Value == macro.Value }) {
				p.add(mark, mark.Role.Of(macro.Name+" "), draw.Code.Of(macro.Value))
			}
		}
	}
	onlyIn(before, after, draw.Bad.Of("- "))
	onlyIn(after, before, draw.Good.Of("+ "))
}
