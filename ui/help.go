package ui

import (
	"slices"
	"strings"

	"gputop/ui/internal/draw"
)

func hint(key, text string) draw.Line {
	return draw.Line{draw.Accent.Of(" " + key), draw.Faint.Of(" " + text + " ")}
}

func (m *model) keyHints() draw.Line {
	var hints []draw.Line
	taken := map[string]bool{}
	bindings := m.applicable()
	if m.screen == nil {
		// On the panes, running and fusion matter more than a pane's own keys.
		slices.SortStableFunc(bindings, func(a, b binding) int { return hintRank(a) - hintRank(b) })
	}
	for _, b := range bindings {
		keys := strings.Fields(b.keys)
		if b.hint != "" && !taken[keys[0]] {
			hints = append(hints, hint(keys[0], b.hint))
		}
		for _, key := range keys {
			taken[key] = true
		}
	}
	split := len(hints) - len(lastKeys())
	last := slices.Concat(hints[split:]...)
	return draw.Apart(fitting(m.width-last.Width()-1, hints[:split]...), last, m.width)
}

func hintRank(b binding) int {
	if slices.Contains([]string{"esc", "enter", "f", "c", "p", "b", "tab"}, strings.Fields(b.keys)[0]) {
		return 0
	}
	return 1
}

func helpScreen(m *model) *panel {
	here := m.active()
	return &panel{title: "Keys", rows: func(m *model, width, _ int) []row {
		p := page{width: width}
		list := func(title string, bindings []binding) {
			if len(bindings) > 0 {
				p.gap()
				p.heading(draw.Strong, title, "")
			}
			for _, b := range bindings {
				p.add(draw.Accent.Of(draw.Pad(b.keys, 22)), draw.Plain.Of(b.help))
			}
		}
		if !slices.Contains(m.panes, here) {
			list(here.title, here.keys)
		}
		list("Anywhere", slices.Concat(mainKeys(), lastKeys()))
		for _, pane := range m.panes {
			list(pane.title, pane.keys)
		}
		list("Moving", movementKeys())
		return p.rows
	}}
}
