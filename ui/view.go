package ui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gputop/ui/internal/draw"
)

const (
	// Below this width the panes become tabs.
	sideBySideWidth = 120
	headerHeight    = 3
	footerHeight    = 2
)

func (m *model) bodyHeight() int { return m.height - headerHeight - footerHeight }

func (m *model) sideBySide() bool { return m.screen == nil && !m.zoomed && m.width >= sideBySideWidth }

// active is the panel that takes keys.
func (m *model) active() *panel {
	if m.screen != nil {
		return m.screen
	}
	return m.panes[m.focus]
}

func (m *model) widthOf(p *panel) int {
	if !m.sideBySide() {
		return m.width
	}
	macros, log := m.width*35/100, m.width*30/100
	return []int{macros, log, m.width - macros - log}[max(0, slices.Index(m.panes, p))]
}

// paneAt is the index of the pane that covers a column.
func (m *model) paneAt(x int) int {
	for i := 0; m.sideBySide() && i < len(m.panes); i++ {
		if x -= m.widthOf(m.panes[i]); x < 0 {
			return i
		}
	}
	return m.focus
}

func (m *model) focusAt(x int) { m.focus = m.paneAt(x) }

func (m *model) wheel(mouse tea.Mouse) {
	under := m.screen
	if under == nil {
		under = m.panes[m.paneAt(mouse.X)]
	}
	rows, height := m.rowsOf(under)
	// The content moves, and takes the cursor along.
	_, top := under.settle(rows, height)
	under.top = max(0, min(top+map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[mouse.Button], len(rows)-height))
	under.cursor = min(max(under.cursor, under.top), under.top+height-1)
}

func (m *model) View() tea.View {
	view := tea.NewView(m.frame())
	view.AltScreen, view.MouseMode = true, tea.MouseModeCellMotion
	return view
}

func (m *model) frame() string {
	var rows []string
	for _, line := range m.header() {
		rows = append(rows, m.theme.Render(line, m.width))
	}
	rows = append(rows, m.body()...)
	for _, line := range m.footer() {
		rows = append(rows, m.theme.Render(line, m.width))
	}
	return strings.Join(rows[max(0, len(rows)-max(0, m.height)):], "\n")
}

func (m *model) body() []string {
	if !m.sideBySide() {
		box := m.box(m.active())
		if m.screen == nil {
			box.Title = m.tabs()
		}
		return m.theme.Box(box, m.width, m.bodyHeight())
	}
	rows := make([]string, max(0, m.bodyHeight()))
	for _, pane := range m.panes {
		for y, part := range m.theme.Box(m.box(pane), m.widthOf(pane), m.bodyHeight()) {
			rows[y] += part
		}
	}
	return rows
}

func (m *model) tabs() (line draw.Line) {
	for i, pane := range m.panes {
		line = append(line, choice(pane.title, i == m.focus))
	}
	return line
}

// choice marks the chosen one of several with brackets, and not by colour alone.
func choice(label string, chosen bool) draw.Span {
	if chosen {
		return draw.Accent.Of("[" + label + "]")
	}
	return draw.Faint.Of(" " + label + " ")
}

func (m *model) footer() []draw.Line {
	switch {
	case m.prompt != nil:
		return m.prompt.lines(m.width)
	case m.job != nil:
		return []draw.Line{m.job.line(m.width), m.keyHints()}
	}
	return []draw.Line{{draw.Spaces(1), m.notice}, m.keyHints()}
}
