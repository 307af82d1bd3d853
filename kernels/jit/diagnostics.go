package jit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Diagnostic is one compiler message, placed in the template that it is about.
type Diagnostic struct {
	// Severity is error or warning.
	Severity string `json:"severity"`
	// File is empty, and Line is 0, where the compiler gave no position in the source.
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
	// Excerpt is the text of that line.
	Excerpt string `json:"excerpt,omitempty"`
	// Macro names the JIT macro whose expansion is at fault.
	Macro string `json:"macro,omitempty"`
}

var (
	// NVIDIA, Intel, AMD, Mali and Apple.
	clangLine = regexp.MustCompile(`^.*?:(?P<line>\d+):(?P<column>\d+): (?:fatal )?(?P<severity>error|warning|note): (?P<message>.*)`)
	// PoCL, whose Spelling points into the macro.
	poclLine = regexp.MustCompile(`^(?P<severity>error|warning): .*?:(?P<line>\d+):(?P<column>\d+)(?: <Spelling=.*?:(?P<spelling>\d+):\d+>)?: (?P<message>.*)`)
	// Back ends, which know no source line.
	bareLine = regexp.MustCompile(`(?i)^(?:ptxas.*?|\(\d*\): |)\b(?P<severity>error|warning|fatal)\s*: (?P<message>.*)`)

	// NVIDIA says this of every kernel.
	harmless = "overriding noinline attribute"
)

// Diagnose reads any vendor's build log.
func (s Source) Diagnose(log string) []Diagnostic {
	diagnostics := []Diagnostic{}
	for text := range strings.Lines(log) {
		field := matchLogLine(strings.TrimSpace(text))
		if field == nil || strings.Contains(strings.ToLower(text), harmless) {
			continue
		}
		at := s.lineAt(field["line"])
		if field["severity"] == "note" {
			if last := len(diagnostics) - 1; last >= 0 && strings.HasPrefix(field["message"], "expanded from") {
				s.blame(&diagnostics[last], at)
			}
			continue
		}
		d := Diagnostic{Severity: "error", File: at.file, Line: at.number, Message: field["message"], Excerpt: strings.TrimSpace(at.text)}
		if strings.EqualFold(field["severity"], "warning") {
			d.Severity = "warning"
		}
		s.blame(&d, at)
		s.blame(&d, s.lineAt(field["spelling"]))
		if d.Macro == "" {
			d.Macro = s.macroAt(at, field["column"])
		}
		if !slices.Contains(diagnostics, d) {
			diagnostics = append(diagnostics, d)
		}
	}
	return diagnostics
}

func matchLogLine(text string) map[string]string {
	for _, pattern := range []*regexp.Regexp{poclLine, clangLine, bareLine} {
		if match := pattern.FindStringSubmatch(text); match != nil {
			fields := map[string]string{}
			for i, name := range pattern.SubexpNames() {
				fields[name] = match[i]
			}
			return fields
		}
	}
	return nil
}

func (s Source) lineAt(number string) line {
	if n, err := strconv.Atoi(number); err == nil && n >= 1 && n <= len(s.lines) {
		return s.lines[n-1]
	}
	return line{}
}

// blame follows an expansion inward, but stops at a macro that the user set.
func (s Source) blame(d *Diagnostic, at line) {
	settled := slices.ContainsFunc(s.Macros, func(m Macro) bool { return m.Name == d.Macro && m.Origin == OriginOverride })
	if at.defines != nil && !settled {
		d.Macro = at.defines.Name
	}
}

// macroAt names the JIT macro that starts at a column.
func (s Source) macroAt(at line, column string) string {
	start, err := strconv.Atoi(column)
	if err != nil || start < 1 || start > len(at.text) {
		return ""
	}
	rest := at.text[start-1:]
	word := identifier.FindString(rest)
	for _, m := range s.Macros {
		if m.Identifier() == word && strings.HasPrefix(rest, word) {
			return m.Name
		}
	}
	return ""
}

// String reads like a compiler's message.
func (d Diagnostic) String() string {
	text := d.Severity + ": " + d.Message
	if d.File != "" {
		text = d.File + ":" + strconv.Itoa(d.Line) + ": " + text
	}
	if d.Macro != "" {
		text += " (in macro " + d.Macro + ")"
	}
	return text
}
