package ui

import (
	"errors"

	tea "charm.land/bubbletea/v2"

	"gputop/kernels"
	"gputop/ui/internal/draw"
)

func presetsScreen(*model) *panel {
	screen := &panel{title: "Presets"}
	filter := ""
	screen.rows = func(_ *model, width, _ int) []row {
		p := page{width: width}
		for _, preset := range kernels.Presets() {
			if passes(filter, preset.Name, preset.About, preset.Problem) {
				p.item = preset
				p.add(draw.Strong.Of(draw.Pad(preset.Name, 21)), draw.Plain.Of(preset.About))
				p.item = nil
				p.add(draw.Spaces(21), draw.Faint.Of(preset.Problem))
			}
		}
		return p.rows
	}
	use := func(m *model, _ string) (tea.Cmd, error) {
		preset, found := selected[kernels.Preset](m, screen)
		if !found {
			return nil, errors.New("no preset matches")
		}
		setup := m.setup.withProblem(preset.Problem)
		setup.Request.Options.Variant, setup.Request.Options.Overrides = preset.Variant, preset.Overrides
		if err := m.switchTo(setup); err != nil {
			return nil, err
		}
		return m.runSetup(), nil
	}
	screen.keys = []binding{
		{"enter", "run", "run this preset", func(m *model) tea.Cmd {
			cmd, err := use(m, "")
			m.complain(err)
			return cmd
		}, nil},
		{"/", "filter", "show only presets that contain some text", do(func(m *model) {
			m.ask(prompt{label: "filter", accept: use, changed: func(_ *model, text string) { filter = text; screen.rewind() }}, "")
		}), nil},
	}
	return screen
}
