package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gputop/profiler"
	"gputop/sessions"
	"gputop/ui/internal/draw"
)

// history browses this visit's runs, and then each recorded session, newest first.
type history struct {
	*panel
	// names has the sessions, after an empty one for this visit.
	names []string
	at    int
	// listed has the rows of the session on show, once they are read.
	listed []row
	note   draw.Span
	marked *past
}

func (m *model) showHistory() tea.Cmd {
	h := &history{panel: &panel{title: "History"}, names: []string{""}}
	h.head, h.rows, h.keys = h.heading, h.layOut, h.bindings()
	m.screen = h.panel
	store, current := m.config.Runner.Store, m.runnerFor(m.setup).SessionName()
	return background(func() event {
		names, err := store.Names()
		slices.Reverse(names)
		if at := slices.Index(names, current); at > 0 {
			names = slices.Insert(slices.Delete(names, at, at+1), 0, current)
		}
		return func(m *model) tea.Cmd {
			m.complain(err)
			if h.names = append(h.names, names...); len(m.history) > 0 {
				return nil
			}
			return h.turn(m, 1)
		}
	})
}

func (h *history) bindings() []binding {
	withRun := func(act func(*model, *past) tea.Cmd) event {
		return func(m *model) tea.Cmd {
			chosen, _ := selected[*past](m, h.panel)
			return act(m, chosen)
		}
	}
	onRun := func(m *model) bool {
		_, found := selected[*past](m, h.panel)
		return found
	}
	return []binding{
		{"enter", "restore", "put this run's problem back in the editor", withRun((*model).restore), func(m *model) bool { return onRun(m) && isReady(m) }},
		{"v", "view", "show this run's result", withRun((*model).view), onRun},
		{"space", "compare", "mark a run; marking a second, in any session, compares them", withRun(h.mark), onRun},
		{"right l tab", "session", "next session", func(m *model) tea.Cmd { return h.turn(m, 1) }, nil},
		{"left h shift+tab", "", "previous session", func(m *model) tea.Cmd { return h.turn(m, -1) }, nil},
	}
}

func (h *history) mark(m *model, chosen *past) tea.Cmd {
	first := h.marked
	if h.marked = nil; first == nil {
		h.marked = chosen
	} else if first.name() != chosen.name() {
		return m.compare(first, chosen)
	}
	return nil
}

func (h *history) turn(m *model, by int) tea.Cmd {
	h.at, h.listed, h.note = (h.at+by+len(h.names))%len(h.names), nil, draw.Span{}
	h.rewind()
	name, store := h.names[h.at], m.config.Runner.Store
	if name == "" {
		return nil
	}
	h.note = draw.Faint.Of("Reading...")
	return background(func() event {
		session, err := store.Open(name)
		var rows []row
		for i, entry := range slices.Backward(session.Entries) {
			rows = append(rows, h.row(&past{session: name, number: i + 1, entry: entry}))
		}
		return do(func(*model) {
			if h.names[h.at] != name {
				return
			}
			if h.listed, h.note = rows, (draw.Span{}); err != nil {
				h.note = draw.Bad.Of("✗ " + err.Error())
			} else if count := len(session.Unreadable); count > 0 {
				h.note = draw.Caution.Of(fmt.Sprintf("! %d left out: %v", count, session.Unreadable[0]))
			}
		})
	})
}

func (h *history) heading(_ *model, width int) []row {
	p := page{width: width}
	var tabs draw.Line
	for i := max(0, h.at-1); i < len(h.names) && tabs.Width() < width; i++ {
		tabs = append(tabs, choice(cmp.Or(h.names[i], "this visit"), i == h.at))
	}
	if p.add(tabs...); h.note.Text != "" {
		p.wrap("", h.note.Role, h.note.Text)
	}
	p.add(draw.Faint.Of(fmt.Sprintf("  %5s%s  problem", "run", timesHeading)))
	return p.rows
}

func (h *history) layOut(m *model, width, _ int) (rows []row) {
	if h.at > 0 {
		return h.listed
	}
	if len(m.history) == 0 {
		return message(width, draw.Faint, "Runs collect here. Press Enter to make the first.")
	}
	for i, own := range slices.Backward(m.history) {
		rows = append(rows, h.row(&past{number: own.number, entry: sessions.EntryOf(own.result), own: new(m.history[i])}))
	}
	return rows
}

func (h *history) row(p *past) row {
	return row{item: p, drawn: func(int) draw.Line {
		mark := draw.Spaces(2)
		if h.marked != nil && h.marked.name() == p.name() {
			mark = draw.Accent.Of("● ")
		}
		return draw.Line{mark, draw.Plain.Of(fmt.Sprintf("%5d", p.number))}.Then(times(p.entry)...).Then(draw.Plain.Of("  " + p.about()))
	}}
}

var timesHeading = fmt.Sprintf(" %9s %9s %8s", "fused", "unfused", "speed-up")

// times fills the columns under timesHeading. A ratio that the samples do not bear out has a question mark.
func times(entry sessions.Entry) (line draw.Line) {
	first := entry.Plan(profiler.Fused)
	for _, plan := range []sessions.Outcome{cmp.Or(first, entry.Plan(profiler.Unverified)), entry.Plan(profiler.Unfused)} {
		role, figure := planRole(plan.Fusion), plan.String()
		if plan.Status != profiler.OK {
			role = draw.Bad
		} else if plan.Fusion == profiler.Unverified && plan.MedianNS == 0 {
			figure = "built"
		}
		line = append(line, role.Of(fmt.Sprintf(" %9.9s", strings.TrimPrefix(figure, "build_"))))
	}
	ratio := ""
	if s := entry.Speedup; s != nil {
		ratio = fmt.Sprintf("%s%.2fx", map[string]string{"unclear": "?"}[s.Verdict], s.Ratio)
	}
	return line.Then(draw.Strong.Of(fmt.Sprintf(" %8s", ratio)))
}
