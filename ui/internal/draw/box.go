package draw

// Box is a framed pane. Focus shows in the frame's weight as well as its colour.
type Box struct {
	Title   Line
	Note    string
	Lines   []Line
	Focused bool
}

// Box renders exactly height rows of width cells.
func (t *Theme) Box(box Box, width, height int) []string {
	role, frame := Border, []string{"╭", "╮", "╰", "╯", "─", "│"}
	if box.Focused {
		role, frame = Accent, []string{"┏", "┓", "┗", "┛", "━", "┃"}
	}
	title := Line{role.Of(frame[0] + frame[4] + " ")}.Then(box.Title...).Then(Spaces(1))
	top := title.Then(role.Of(Repeat(frame[4], width-title.Width()-1) + frame[1]))
	note := Line{role.Of(frame[4] + frame[3])}
	if box.Note != "" {
		note = Line{Faint.Of(" " + box.Note + " ")}.Then(note...)
	}
	bottom := Line{role.Of(frame[2] + Repeat(frame[4], width-note.Width()-1))}.Then(note...)

	rows := make([]string, max(0, height))
	edge := t.Render(Line{role.Of(frame[5])}, 1)
	for y := range rows {
		var line Line
		if y >= 1 && y <= len(box.Lines) {
			line = box.Lines[y-1]
		}
		switch {
		case y == 0:
			rows[y] = t.Render(top, width)
		case y == height-1:
			rows[y] = t.Render(bottom, width)
		case width < 4:
			rows[y] = t.Render(line, width)
		default:
			rows[y] = edge + t.Render(line, width-3) + " " + edge
		}
	}
	return rows
}
