package ui

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gputop/device"
	"gputop/ui/internal/draw"
)

// showDoctor shows what `gputop doctor` finds, with the worst first.
func (m *model) showDoctor() tea.Cmd {
	var findings []device.Finding
	var failure error
	screen := &panel{title: "Doctor"}
	screen.rows = func(m *model, width, _ int) []row {
		p := page{width: width}
		if len(m.devices) == 0 && m.deviceErr != nil {
			p.wrap("", draw.Strong, "There is no usable OpenCL device.")
			p.gap()
		}
		if failure != nil {
			p.wrap("✗ ", draw.Bad, failure.Error())
		} else if findings == nil {
			p.wrap("", draw.Faint, "Checking the loader, the drivers and the devices...")
		}
		for _, finding := range findings {
			addFinding(&p, finding)
		}
		return p.rows
	}
	screen.keys = []binding{{"enter", "look again", "look for devices again", func(m *model) tea.Cmd {
		m.screen = nil
		return m.listDevices(m.config.Device)
	}, func(m *model) bool { return m.deviceErr != nil }}}
	m.screen = screen
	return background(func() event {
		found, err := m.config.Host.Diagnose(m.ctx)
		rank := map[device.Severity]int{device.Problem: -2, device.Warning: -1}
		slices.SortStableFunc(found, func(a, b device.Finding) int { return cmp.Compare(rank[a.Status], rank[b.Status]) })
		return do(func(*model) { findings, failure = found, err })
	})
}

func addFinding(p *page, finding device.Finding) {
	mark := map[device.Severity]draw.Span{device.Fine: draw.Good.Of("✓ "), device.Warning: draw.Caution.Of("! "), device.Problem: draw.Bad.Of("✗ ")}
	p.wrapAfter(mark[finding.Status], draw.Plain, finding.Subject+": "+finding.Detail)
	if finding.Fix != "" {
		p.wrapAfter(draw.Accent.Of("  fix: "), draw.Strong, finding.Fix)
		p.gap()
	}
}
