package worker

import "strings"

// partialLine is what a stream has written since its last line ended.
type partialLine string

// add returns the lines that data completes, and keeps up to most bytes of what is left.
func (p *partialLine) add(data []byte, most int) []string {
	lines := strings.Split(string(*p)+string(data), "\n")
	rest := lines[len(lines)-1]
	*p = partialLine(rest[:min(len(rest), most)])
	return lines[:len(lines)-1]
}
