package ui

import (
	"fmt"

	"gputop/ui/internal/draw"
)

// row is a line of a panel. The cursor stops only on rows that have an item.
type row struct {
	line draw.Line
	item any
	// drawn takes the place of line in a list too long to lay out whole.
	drawn func(width int) draw.Line
}

// panel is a pane or a whole screen: a scrolling list of rows, with keys of its own.
type panel struct {
	title string
	// rows lays the content out for a space. More rows than height scroll.
	rows func(m *model, width, height int) []row
	// head, if set, stays above the rows as they scroll.
	head func(m *model, width int) []row
	keys []binding

	cursor, top int
}

func (p *panel) rewind() { p.cursor, p.top = 0, 0 }

// settle finds the cursor's row, or -1, and the first row on show, however the content or
// the size has changed since the last key.
func (p *panel) settle(rows []row, height int) (cursor, top int) {
	cursor = nextItem(rows, min(p.cursor, len(rows)-1), 1)
	if cursor < 0 {
		cursor = nextItem(rows, len(rows)-1, -1)
	}
	return cursor, max(0, min(p.top, len(rows)-height))
}

func nextItem(rows []row, from, direction int) int {
	for i := from; i >= 0 && i < len(rows); i += direction {
		if rows[i].item != nil {
			return i
		}
	}
	return -1
}

// move steps the cursor and keeps it in view. Past the last item it scrolls.
func (p *panel) move(rows []row, height, steps int) {
	p.cursor, p.top = p.settle(rows, height)
	direction := min(1, max(-1, steps))
	for range min(steps*direction, 2*len(rows)) {
		if next := nextItem(rows, p.cursor+direction, direction); next >= 0 {
			p.cursor = next
			p.top = min(max(p.top, next-height+1), next)
		} else {
			p.top += direction
		}
	}
	p.cursor, p.top = max(0, p.cursor), max(0, min(p.top, len(rows)-height))
}

// The frame takes two rows, and four columns with the cursor's gutter.
func (m *model) rowsOf(p *panel) (rows []row, height int) {
	height = max(1, m.bodyHeight()-2-len(m.headOf(p)))
	return p.rows(m, max(1, m.widthOf(p)-4), height), height
}

func (m *model) headOf(p *panel) []row {
	if p.head == nil {
		return nil
	}
	return p.head(m, max(1, m.widthOf(p)-4))
}

func (m *model) move(p *panel, steps int) {
	rows, height := m.rowsOf(p)
	p.move(rows, height, steps)
}

// selected is the item under a panel's cursor, if it is a T.
func selected[T any](m *model, p *panel) (item T, found bool) {
	rows, height := m.rowsOf(p)
	if cursor, _ := p.settle(rows, height); cursor >= 0 {
		item, found = rows[cursor].item.(T)
	}
	return item, found
}

func (m *model) box(p *panel) draw.Box {
	rows, height := m.rowsOf(p)
	cursor, top := p.settle(rows, height)
	box := draw.Box{Title: draw.Line{draw.Strong.Of(p.title)}, Focused: p == m.active()}
	for _, fixed := range m.headOf(p) {
		box.Lines = append(box.Lines, draw.Line{draw.Spaces(1)}.Then(fixed.line...))
	}
	end := min(len(rows), top+height)
	for i := top; i < end; i++ {
		gutter := draw.Spaces(1)
		if i == cursor && box.Focused {
			gutter = draw.Accent.Of("▸")
		}
		line := rows[i].line
		if rows[i].drawn != nil {
			line = rows[i].drawn(m.widthOf(p) - 4)
		}
		box.Lines = append(box.Lines, draw.Line{gutter}.Then(line...))
	}
	if len(rows) > height {
		box.Note = fmt.Sprintf("%d-%d of %d", top+1, end, len(rows))
	}
	return box
}
