package workload

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"gputop/profiler/workload/internal/lines"
	"gputop/profiler/workload/internal/onednn"
)

const (
	mostLineWarnings = 10
	// mostRemembered bounds the text of the lines that are known by sight.
	mostRemembered = 8 << 20
	// unwanted stands for the entry of a line that --match leaves out.
	unwanted = -1
)

var (
	// marker ends onednn_verbose, dnnl_verbose and mkldnn_verbose.
	marker  = []byte("_verbose,")
	logLine = regexp.MustCompile(`^\s*([^#\s].*|#\d.*)?(onednn|dnnl|mkldnn)_verbose,`)
)

// isLogLine passes over a comment that quotes a log, but not a line that a test runner has numbered.
func isLogLine(line []byte) bool { return bytes.Contains(line, marker) && logLine.Match(line) }

// logReader merges a log's lines as they stream past. A log repeats a few lines very many times,
// so it parses only those that it has not seen.
type logReader struct {
	*collector
	known           map[string]int
	remembered      int
	cutOff, notMine int
}

func newLogReader(c *collector) *logReader { return &logReader{collector: c, known: map[string]int{}} }

// take allows for other output before a record, and for several records in a line.
func (r *logReader) take(at lines.Place, line []byte) error {
	before, rest, found := bytes.Cut(line, marker)
	for found {
		isRecord := bytes.HasSuffix(before, []byte("dnn")) || bytes.HasSuffix(before, []byte("dnnl"))
		if before, rest, found = bytes.Cut(rest, marker); !isRecord {
			continue
		}
		if err := r.takeRecord(at, before); err != nil {
			return err
		}
	}
	return nil
}

// takeRecord reads [v1,][TIMESTAMP,][primitive,]exec,...,MILLISECONDS.
func (r *logReader) takeRecord(at lines.Place, record []byte) error {
	component := "primitive"
	for {
		field, rest, found := bytes.Cut(record, []byte(","))
		switch record = rest; {
		case !found:
			r.warnCutOff(at)
		case string(field) == "graph" || string(field) == "ukernel":
			component = "other"
			continue
		case string(field) == "primitive" || startsWithDigit(bytes.TrimPrefix(field, []byte("v"))):
			continue
		case string(field) != "exec" && string(field) != "exec:external":
		case component != "primitive":
			r.notMine++
		default:
			return r.takeExecution(at, rest)
		}
		return nil
	}
}

func startsWithDigit(text []byte) bool { return len(text) > 0 && text[0] >= '0' && text[0] <= '9' }

func (r *logReader) takeExecution(at lines.Place, fields []byte) error {
	end := bytes.LastIndexByte(fields, ',')
	if end < 0 || !startsWithDigit(fields[end+1:]) {
		r.warnCutOff(at)
		return nil
	}
	index, known := r.known[string(fields[:end])]
	if !known {
		text := string(fields[:end])
		execution, err := onednn.ParseExecution(text)
		if err != nil {
			r.warnCutOff(at)
			return nil
		}
		if index, err = r.entryOf(at, execution); err != nil {
			return err
		}
		if r.remembered += len(text); r.remembered > mostRemembered {
			r.known, r.remembered = map[string]int{}, 0
		}
		r.known[text] = index
	}
	if index != unwanted {
		r.Entries[index].Count++
	}
	return nil
}

// entryOf finds the entry for an execution's problem, or adds one that has not been counted yet.
func (r *logReader) entryOf(at lines.Place, execution onednn.Execution) (int, error) {
	entry := Entry{Name: fmt.Sprintf("%.200s", execution.Name()), Count: 1}
	if !r.wants(entry.Name) {
		return unwanted, nil
	}
	primitive, refusal := execution.Primitive()
	var draft onednn.Draft
	if refusal == nil {
		draft, refusal = primitive.Translate()
	}
	if err := r.fillTranslated(&entry, draft, refusal); err != nil {
		return 0, at.Blame(err)
	}
	key := cmp.Or(entry.Problem, entry.Name+": "+entry.Skipped)
	index, found := r.logged[key]
	if found {
		r.Entries[index].addNotes(entry.Notes)
		return index, nil
	}
	if err := r.add(at, entry); err != nil {
		return 0, err
	}
	index = len(r.Entries) - 1
	r.logged[key], r.Entries[index].Count = index, 0
	return index, nil
}

func (e *Entry) addNotes(notes []string) {
	for _, note := range notes {
		if len(e.Notes) < mostLineWarnings && !slices.Contains(e.Notes, note) {
			e.Notes = append(e.Notes, note)
		}
	}
}

func (r *logReader) warnCutOff(at lines.Place) {
	if r.cutOff++; r.cutOff <= mostLineWarnings {
		r.Warnings = append(r.Warnings, at.Blame(onednn.ErrCutOff).Error()+", and was not counted")
	}
}

func (r *logReader) finish(name string, foundAny bool) error {
	if r.cutOff > mostLineWarnings {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s: %d lines in all are cut off or garbled", name, r.cutOff))
	}
	if r.notMine > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s: only primitives count, and not its exec lines of graphs or microkernels (%d)", name, r.notMine))
	}
	if !foundAny {
		return fmt.Errorf("%s has no whole exec line of a primitive: run the program with ONEDNN_VERBOSE=1", name)
	}
	return nil
}
