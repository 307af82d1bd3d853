package report

import (
	"gputop/device"
	"gputop/internal/text"
)

// Findings is the doctor's list. Nothing is wrapped, so that a command can be copied.
func Findings(findings []device.Finding) string {
	const indent = "         "
	var p page
	for _, f := range findings {
		p.line("%-8s %s", text.Line(string(f.Status)), text.Line(f.Subject))
		p.block(indent, f.Detail)
		if f.Fix != "" {
			p.line("%sfix: %s", indent, text.Line(f.Fix))
		}
	}
	return p.String()
}
