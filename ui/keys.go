package ui

import (
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gputop/ui/internal/draw"
)

// binding declares a key once: what it does, and how help and the footer name it.
type binding struct {
	// keys are separated by spaces, and the first is the one shown.
	keys   string
	hint   string
	help   string
	action event
	// applies is nil for a key that always does.
	applies func(*model) bool
}

// do is an action with no command.
func do(change func(*model)) event {
	return func(m *model) tea.Cmd {
		change(m)
		return nil
	}
}

// Bindings with no hint stay out of the footer.
func mainKeys() []binding {
	show := func(screen func(*model) *panel) event { return do(func(m *model) { m.screen = screen(m) }) }
	return []binding{
		{"esc", "cancel", "cancel the run", do(func(m *model) { m.cancelJob(); m.say(draw.Caution, "cancelled") }),
			func(m *model) bool { return m.job != nil || m.wantsRun }},
		{"esc", "back", "go back to the panes", do(func(m *model) { m.screen, m.zoomed = nil, false }),
			func(m *model) bool { return m.screen != nil || m.zoomed }},
		{"enter", "run", "build, verify and time", func(m *model) tea.Cmd { m.screen = nil; return m.runSetup() }, nil},
		{"f", "fusion", "cycle fusion through both, on and off", (*model).cycleFusion, nil},
		{"c", "change", "change the problem in a form", show(editorScreen), isReady},
		{"p", "presets", "pick a ready problem", show(presetsScreen), isReady},
		{":", "command", "type a problem as for `gputop run`", do((*model).openCommandLine), isReady},
		{"d", "devices", "pick a device, and see its limits", show(devicesScreen), nil},
		{"s", "source", "show the generated source and assembly", do((*model).showSource), isReady},
		{"e", "edit", "edit the kernel's template in $EDITOR, and rerun on save", (*model).editTemplate, isReady},
		{"r", "roofline", "plot both plans under the device's roofs", (*model).showRoofline, isReady},
		{"w", "sweep", "sweep a dimension, to see where fusion pays", (*model).showSweep, isReady},
		{"H", "history", "compare and restore earlier runs", show(historyScreen), nil},
		{"y", "copy", "copy the command that repeats this run", (*model).copyCommand, isReady},
		{"z", "zoom", "zoom the pane", do(func(m *model) { m.zoomed = !m.zoomed }), onPanes},
	}
}

func movementKeys() []binding {
	shift := func(by int) event {
		return do(func(m *model) { m.focus = (m.focus + by + len(m.panes)) % len(m.panes) })
	}
	step := func(steps func(*model) int) event { return do(func(m *model) { m.move(m.active(), steps(m)) }) }
	by := func(steps int) event { return step(func(*model) int { return steps }) }
	return []binding{
		{"tab right l", "pane", "next pane", shift(1), onPanes},
		{"shift+tab left h", "", "previous pane", shift(-1), onPanes},
		{"down j", "", "move down; the mouse wheel scrolls too", by(1), nil},
		{"up k", "", "move up", by(-1), nil},
		{"pgdown ctrl+d ctrl+f", "", "a page down", step(func(m *model) int { return m.bodyHeight() - 3 }), nil},
		{"pgup ctrl+u ctrl+b", "", "a page up", step(func(m *model) int { return 3 - m.bodyHeight() }), nil},
		{"home g", "", "to the top", by(-math.MaxInt32), nil},
		{"end G", "", "to the end", by(math.MaxInt32), nil},
	}
}

func lastKeys() []binding {
	return []binding{
		{"?", "keys", "list the keys", do(func(m *model) { m.screen = helpScreen(m) }), nil},
		{"q ctrl+c", "quit", "quit", func(*model) tea.Cmd { return tea.Quit }, nil},
	}
}

func onPanes(m *model) bool { return m.screen == nil }

func isReady(m *model) bool { return m.device != nil }

// applicable lists the bindings in force. An earlier one hides a later one's key.
func (m *model) applicable() []binding {
	return slices.DeleteFunc(slices.Concat(m.active().keys, mainKeys(), movementKeys(), lastKeys()),
		func(b binding) bool { return b.applies != nil && !b.applies(m) })
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	if m.prompt != nil {
		return m.prompt.press(m, key)
	}
	for _, b := range m.applicable() {
		if slices.Contains(strings.Fields(b.keys), key.String()) {
			return b.action(m)
		}
	}
	return nil
}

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
		if key := strings.Fields(b.keys)[0]; b.hint != "" && !taken[key] {
			taken[key] = true
			hints = append(hints, hint(key, b.hint))
		}
	}
	split := len(hints) - len(lastKeys())
	last := slices.Concat(hints[split:]...)
	return draw.Apart(fitting(m.width-last.Width()-1, hints[:split]...), last, m.width)
}

func hintRank(b binding) int {
	if slices.Contains([]string{"esc", "enter", "f", "c", "p", "tab"}, strings.Fields(b.keys)[0]) {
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
