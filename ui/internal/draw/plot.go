package draw

import (
	"math"
	"slices"
)

// Axis is a range of values, and how to label them.
type Axis struct {
	Lo, Hi float64
	Log    bool
	Label  func(float64) string
}

func (a Axis) share(value float64) float64 {
	if a.Log {
		return math.Log(value/a.Lo) / math.Log(a.Hi/a.Lo)
	}
	return (value - a.Lo) / (a.Hi - a.Lo)
}

func (a Axis) at(share float64) float64 {
	if a.Log {
		return a.Lo * math.Pow(a.Hi/a.Lo, share)
	}
	return a.Lo + share*(a.Hi-a.Lo)
}

const plotGutter = 15

// Plot is a grid of one-cell marks between two axes.
type Plot struct {
	x, y Axis
	grid []Line
}

// NewPlot makes a plot that takes width by height cells, labels included.
func NewPlot(x, y Axis, width, height int) *Plot {
	p := &Plot{x: x, y: y}
	for range max(2, height-2) {
		p.grid = append(p.grid, slices.Repeat(Line{Spaces(1)}, max(2, width-plotGutter-1)))
	}
	return p
}

// Mark puts a mark at a point. A later one covers it.
func (p *Plot) Mark(x, y float64, mark Span) {
	rows, columns := len(p.grid), len(p.grid[0])
	p.grid[rows-1-cells(p.y.share(y), rows-1)][cells(p.x.share(x), columns-1)] = mark
}

// Curve marks f in every column where it is within the plot.
func (p *Plot) Curve(f func(x float64) float64, mark Span) {
	columns := len(p.grid[0])
	for column := range columns {
		x := p.x.at(float64(column) / float64(columns-1))
		if y := f(x); y >= p.y.Lo && y <= p.y.Hi {
			p.Mark(x, y, mark)
		}
	}
}

// Lines draws the plot, with labels at the given places along x.
func (p *Plot) Lines(ticks []float64) []Line {
	var lines []Line
	last, columns := len(p.grid)-1, len(p.grid[0])
	for i, marks := range p.grid {
		label := ""
		if i == last || i%4 == 0 && i < last-1 {
			label = p.y.Label(p.y.at(1 - float64(i)/float64(last)))
		}
		line := Line{Faint.Of(Repeat(" ", plotGutter-1-len(label)) + label + " "), Border.Of("│")}
		for _, mark := range marks {
			if end := &line[len(line)-1]; end.Role == mark.Role {
				end.Text += mark.Text
			} else {
				line = append(line, mark)
			}
		}
		lines = append(lines, line)
	}
	labels := ""
	for _, tick := range ticks {
		label := p.x.Label(tick)
		if start := min(cells(p.x.share(tick), columns-1)-len(label)/2, columns-len(label)); labels == "" || start > len(labels) {
			labels += Repeat(" ", start-len(labels)) + label
		}
	}
	return append(lines, Line{Spaces(plotGutter), Border.Of("└" + Repeat("─", columns))}, Line{Spaces(plotGutter + 1), Faint.Of(labels)})
}
