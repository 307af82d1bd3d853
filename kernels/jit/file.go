package jit

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// OriginOptions is the origin of a macro that came from a kernel file's compiler options.
const OriginOptions = "options"

// originFile is that of one that the file defines itself.
const originFile = "file"

// mostLines stops files that include each other over and over.
const mostLines = 1 << 20

var (
	anyInclude = regexp.MustCompile(`^\s*#\s*include\s*["<]([^">]+)[">]`)
	pragmaOnce = regexp.MustCompile(`^\s*#\s*pragma\s+once\b`)
	directive  = regexp.MustCompile(`^\s*#\s*(define|undef)\s+(\w+(?:\([^)]*\))?)(.*)`)
)

// Includes lists the files that a text names, whatever #if they stand in.
func Includes(text string) (names []string) {
	for line := range strings.Lines(text) {
		if match := anyInclude.FindStringSubmatch(line); match != nil {
			names = append(names, match[1])
		}
	}
	return names
}

type fileAssembly struct {
	Source
	files     map[string]string
	overrides []Macro
	// closed has the files that are being expanded, or that said #pragma once.
	closed map[string]bool
}

// AssembleFile makes one text of anyone's file and those that it includes, and lists its
// macros. Overrides take the place of its own definitions. An include that files lacks is
// left to the compiler, since it may stand in an #if that is false.
func AssembleFile(overrides []Macro, name string, files map[string]string) (Source, error) {
	a := &fileAssembly{Source: withMacros(slices.Clone(overrides)), files: files, overrides: overrides, closed: map[string]bool{}}
	if a.expand(name); len(a.lines) > mostLines {
		return Source{}, fmt.Errorf("%s has over %d lines with its includes", name, mostLines)
	}
	a.join()
	return a.Source, nil
}

func (a *fileAssembly) expand(name string) {
	if a.closed[name] {
		return
	}
	a.closed[name] = true
	once, lines := false, strings.Split(strings.TrimSuffix(a.files[name], "\n"), "\n")
	for first, end := 0, 0; first < len(lines) && len(a.lines) <= mostLines; first = end {
		for end = first + 1; end < len(lines) && strings.HasSuffix(lines[end-1], `\`); {
			end++
		}
		statement := strings.ReplaceAll(strings.Join(lines[first:end], "\n"), "\\\n", " ")
		included, isPragma := a.find(name, statement), pragmaOnce.MatchString(statement)
		once = once || isPragma
		defined, overridden := a.define(statement)
		for i, text := range lines[first:end] {
			if included != "" || isPragma || overridden {
				text = ""
			}
			a.lines = append(a.lines, line{name, first + i + 1, text, defined})
		}
		if included != "" {
			a.expand(included)
		}
	}
	a.closed[name] = once
}

// find gives the file that a statement includes, if it is at hand.
func (a *fileAssembly) find(includer, statement string) string {
	for _, name := range Includes(statement) {
		for _, candidate := range []string{path.Join(path.Dir(includer), name), path.Clean(name)} {
			if _, found := a.files[candidate]; found {
				return candidate
			}
		}
	}
	return ""
}

// define notes a macro, and reports whether the statement is about one that is overridden.
func (a *fileAssembly) define(statement string) (defined *Macro, overridden bool) {
	match := directive.FindStringSubmatch(statement)
	if match == nil {
		return nil, false
	}
	m := Macro{Name: match[2], Value: strings.Join(strings.Fields(match[3]), " "), Origin: originFile}
	overridden = slices.ContainsFunc(a.overrides, func(o Macro) bool { return o.Identifier() == m.Identifier() })
	if match[1] == "define" && !overridden {
		a.Macros, defined = append(a.Macros, m), &m
	}
	return defined, overridden
}
