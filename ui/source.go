package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gputop/kernels/jit"
	"gputop/ui/internal/draw"
)

// currentKernel is the one under the cursor, or else the first main kernel.
func (m *model) currentKernel() (place, bool) {
	if at, found := selected[place](m, m.active()); found {
		return at, true
	}
	index := mainKernel(m.planned.result.Plans[0])
	return place{run: &m.planned, kernel: index}, index >= 0
}

// assemblyOf looks in the last run, since a plan that has not been built has none.
func (m *model) assemblyOf(source string) (assembly string, built bool) {
	for i := 0; m.last != nil && i < len(m.last.plans); i++ {
		for j, launch := range m.last.plans[i].Launches {
			if launch.Source.Text == source {
				return m.last.result.Plans[i].Kernels[j].Assembly, true
			}
		}
	}
	return "", false
}

func (m *model) showSource() {
	at, found := m.currentKernel()
	if !found {
		m.say(draw.Caution, "there is no kernel to show")
		return
	}
	// The screen keeps its own copy, since the current plan changes under it.
	snapshot := *at.run
	at.run = &snapshot
	launch := at.launch()
	source, target := sourceRows(at)
	screen := &panel{title: "Source of " + launch.Name, cursor: target, top: max(0, target-m.bodyHeight()/3)}
	shown := source
	shift := 0
	screen.rows = func(*model, int, int) []row { return shifted(shown, shift) }
	inAssembly := false
	screen.keys = []binding{{"a", "assembly", "switch between the source and the device's assembly", do(func(m *model) {
		screen.rewind()
		if inAssembly = !inAssembly; inAssembly {
			screen.title, shown = "Assembly of "+launch.Name, assemblyRows(m.assemblyOf(launch.Source.Text))
		} else {
			screen.title, shown = "Source of "+launch.Name, source
		}
	}), nil},
		{"right l", "scroll", "scroll right", do(func(*model) { shift++ }), nil},
		{"left h", "", "scroll left", do(func(*model) { shift = max(0, shift-1) }), nil},
	}
	m.screen = screen
}

// shifted scrolls sideways: first past the gutter, and then through the code.
func shifted(rows []row, steps int) []row {
	const columnsPerStep = 30
	if steps == 0 {
		return rows
	}
	moved := slices.Clone(rows)
	for i, r := range rows {
		last := r.line[len(r.line)-1]
		moved[i].line = draw.Line{last.Role.Of(ansi.TruncateLeft(last.Text, (steps-1)*columnsPerStep, ""))}
	}
	return moved
}

// sourceRows also finds the row to open at: the diagnostic, the macro or the entry point.
func sourceRows(at place) (rows []row, target int) {
	launch, wanted := at.launch(), at.diagnostic
	for i, code := range strings.Split(strings.TrimSuffix(launch.Source.Text, "\n"), "\n") {
		file, line := launch.Source.Origin(i + 1)
		here := at
		here.diagnostic = &jit.Diagnostic{File: file, Line: line}
		switch {
		case wanted != nil && wanted.File == file && wanted.Line == line,
			wanted == nil && at.macro.Name != "" && strings.HasPrefix(code+" ", "#define "+at.macro.Name+" "),
			wanted == nil && at.macro.Name == "" && strings.Contains(code, "void "+launch.Entry+"("):
			target = len(rows)
		}
		rows = append(rows, row{line: draw.Line{draw.Faint.Of(fmt.Sprintf("%22s %4d ", file, line)), draw.Border.Of("│ "), draw.Code.Of(code)}, item: here})
		for _, d := range at.outcome().Diagnostics {
			if d.File == file && d.Line == line {
				rows = append(rows, row{line: draw.Line{draw.Spaces(28), draw.Bad.Of("↑ " + d.Severity + ": " + d.Message)}})
			}
		}
	}
	return rows, target
}

func assemblyRows(assembly string, built bool) (rows []row) {
	switch {
	case !built:
		return []row{{line: draw.Line{draw.Faint.Of("Run this kernel first: assembly comes from the driver's build.")}}}
	case assembly == "":
		return []row{{line: draw.Line{draw.Faint.Of("This driver gave no assembly. NVIDIA's gives PTX for a kernel that builds.")}}}
	}
	for code := range strings.SplitSeq(assembly, "\n") {
		rows = append(rows, row{line: draw.Line{draw.Faint.Of(fmt.Sprintf("%6d ", len(rows)+1)), draw.Code.Of(code)}})
	}
	return rows
}
