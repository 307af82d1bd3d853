package ui

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gputop/internal/text"
	"gputop/kernels/jit"
	"gputop/profiler"
	"gputop/ui/internal/draw"
)

// slimmed drops what is large and can be had again by running.
func (r run) slimmed() run {
	r.plans, r.setup.Request.Tensors, r.result.Plans = nil, nil, slices.Clone(r.result.Plans)
	for i, plan := range r.result.Plans {
		kept := slices.Clone(plan.Kernels)
		for j := range kept {
			kept[j].Assembly, kept[j].BuildLog = "", ""
			if j != mainKernel(plan) {
				kept[j].Macros = nil
			}
		}
		r.result.Plans[i].Kernels = kept
	}
	return r
}

func historyScreen(*model) *panel {
	screen := &panel{title: "History"}
	var marked *run
	screen.rows = func(m *model, width, _ int) []row {
		if len(m.history) == 0 {
			return message(width, draw.Faint, "Runs collect here. Press Enter to make the first.")
		}
		p := page{width: width}
		p.add(draw.Faint.Of(fmt.Sprintf("  %4s %12s %12s %9s  %s", "run", "fused", "unfused", "speed-up", "problem")))
		for _, past := range slices.Backward(m.history) {
			mark := "  "
			if marked != nil && marked.number == past.number {
				mark = "● "
			}
			p.item = past
			p.add(draw.Line{draw.Accent.Of(mark)}.Then(past.summary()...)...)
		}
		return p.rows
	}
	hasRuns := func(m *model) bool { return len(m.history) > 0 }
	screen.keys = []binding{
		{"enter", "restore", "put this run's problem back in the editor", func(m *model) tea.Cmd {
			past, _ := selected[run](m, screen)
			m.complain(m.restore(past))
			return nil
		}, func(m *model) bool { return hasRuns(m) && isReady(m) }},
		{"space", "mark two to compare", "mark a run; marking a second compares them", do(func(m *model) {
			switch past, _ := selected[run](m, screen); {
			case marked == nil:
				marked = &past
			case marked.number == past.number:
				marked = nil
			default:
				m.screen = comparisonScreen(*marked, past)
			}
		}), hasRuns},
	}
	return screen
}

func (r run) summary() draw.Line {
	cells := map[string]draw.Span{}
	for _, plan := range r.result.Plans {
		cells[plan.Fusion] = draw.Bad.Of(string(plan.Status))
		if plan.Timing != nil {
			cells[plan.Fusion] = planRole(plan.Fusion).Of(text.Duration(plan.MedianNS))
		} else if plan.Status == profiler.OK {
			cells[plan.Fusion] = draw.Plain.Of("verified")
		}
	}
	ratio := ""
	if r.result.Speedup != nil {
		ratio = fmt.Sprintf("%.2fx", r.result.Speedup.Ratio)
	}
	line := draw.Line{draw.Plain.Of(fmt.Sprintf("%4d", r.number))}
	for _, fusion := range []string{profiler.Fused, profiler.Unfused} {
		line = append(line, cells[fusion].Role.Of(fmt.Sprintf(" %12s", cells[fusion].Text)))
	}
	return line.Then(draw.Strong.Of(fmt.Sprintf(" %9s  ", ratio)), draw.Plain.Of(r.setup.arguments()))
}

// restore goes through the run's command, which reads its input files again. The device and
// the templates stay as they are now: a file that the user has edited is never rolled back.
func (m *model) restore(past run) error {
	past.setup.Request.Options.Templates = nil
	setup, err := m.config.Parse(past.setup.arguments())
	if err != nil {
		return err
	}
	setup.KernelDir, setup.Request.Options.Templates = m.setup.KernelDir, m.setup.Request.Options.Templates
	if err := m.adopt(setup); err != nil {
		return err
	}
	m.screen = editorScreen(m)
	m.say(draw.Good, "restored run %d, on the current device and templates", past.number)
	return nil
}

func comparisonScreen(before, after run) *panel {
	if before.number > after.number {
		before, after = after, before
	}
	title := fmt.Sprintf("Run %d against run %d", after.number, before.number)
	back := binding{"esc", "back", "go back to the history", do(func(m *model) { m.screen = historyScreen(m) }), nil}
	return &panel{title: title, keys: []binding{back}, rows: func(_ *model, width, _ int) []row {
		p := page{width: width}
		for _, side := range []run{before, after} {
			p.add(side.summary()...)
			p.add(draw.Faint.Of(fmt.Sprintf("     on %s", side.result.Device.Name)))
		}
		p.gap()
		p.heading(draw.Strong, "time", "")
		addChanges(&p, before.result, after.result)
		p.gap()
		p.heading(draw.Strong, "what differs", "in the first main kernel")
		addMacroDiff(&p, mainMacros(before.result.Plans[0]), mainMacros(after.result.Plans[0]))
		for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.result.EditedTemplates, after.result.EditedTemplates)))) {
			if before.setup.Request.Options.Templates[name] != after.setup.Request.Options.Templates[name] {
				p.add(draw.Caution.Of("! " + name + " was edited"))
			}
		}
		return p.rows
	}}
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
