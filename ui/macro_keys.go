package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"gputop/kernels/jit"
)

func (m *model) jumpKernel(direction int) {
	pane := m.panes[paneMacros]
	rows, height := m.rowsOf(pane)
	cursor, _ := pane.settle(rows, height)
	for i := cursor + direction; i >= 0 && i < len(rows); i += direction {
		if at, found := rows[i].item.(place); found && at.macro.Name == "" {
			pane.cursor, pane.top = i, i
			return
		}
	}
}

func (m *model) searchMacros() {
	m.askFilter("search macros", m.search, func(m *model, typed string) { m.search = typed; m.panes[paneMacros].rewind() })
}

func (m *model) overrideMacro() {
	initial := ""
	if at, found := selected[place](m, m.panes[paneMacros]); found && at.macro.Name != "" {
		initial = at.macro.Name + "=" + at.macro.Value
	}
	m.ask(prompt{label: "-D", accept: func(m *model, text string) (tea.Cmd, error) {
		override, err := jit.ParseOverride(text)
		if err != nil {
			return nil, err
		}
		setup := m.setup
		setup.Request.Options.Overrides = jit.Override(setup.Request.Options.Overrides, []jit.Macro{override})
		if err := m.adopt(setup); err != nil {
			return nil, err
		}
		m.panes[paneMacros].rewind()
		return m.runSetup(), nil
	}}, initial)
}

func (m *model) dropOverride() {
	at, _ := selected[place](m, m.panes[paneMacros])
	setup := m.setup
	setup.Request.Options.Overrides = slices.DeleteFunc(slices.Clone(setup.Request.Options.Overrides), func(override jit.Macro) bool {
		return at.macro.Origin != jit.OriginOverride || override.Name == at.macro.Name
	})
	m.complain(m.adopt(setup))
}
