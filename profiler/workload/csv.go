package workload

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"gputop/profiler/workload/internal/lines"
	"gputop/profiler/workload/internal/onednn"
)

const separators = ",;\t"

var totalLabel = regexp.MustCompile(`(?i)^\s*(grand |sub)?totals?:?\s*$`)

// columnNames gives the column for each heading, without its case, spaces, hyphens and underscores.
var columnNames = map[string]string{
	"m": "m", "n": "n", "k": "k", "ta": "ta", "tb": "tb", "batch": "batch", "dt": "dt", "post": "post", "name": "name", "count": "count",
	"trans": "trans", "transa": "ta", "transb": "tb", "at": "ta", "bt": "tb", "dtype": "dt", "postops": "post", "batchsize": "batch", "batchcount": "batch",
}

func columnOf(heading string) string {
	return columnNames[strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == '"' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, heading)]
}

// separatorOf is 0 unless a line has at least so many of the headings m, n and k.
func separatorOf(line string, sizes int) rune {
	for _, separator := range separators {
		headings := strings.Split(line, string(separator))
		if len(slices.DeleteFunc(headings, func(heading string) bool { return len(columnOf(heading)) != 1 })) >= sizes {
			return separator
		}
	}
	return 0
}

func (c *collector) readCSV(headerAt lines.Place, text string, separator rune) error {
	for range headerAt.Line - 1 {
		_, text, _ = strings.Cut(text, "\n")
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	var header []string
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if fault := new(csv.ParseError); errors.As(err, &fault) {
			return lines.Place{File: headerAt.File, Line: headerAt.Line + fault.StartLine - 1}.Blame(fault.Err)
		}
		line, _ := reader.FieldPos(0)
		at := lines.Place{File: headerAt.File, Line: headerAt.Line + line - 1}
		if header == nil {
			header, err = cells, c.checkHeader(at, cells)
		} else {
			err = c.takeRow(at, header, cells)
		}
		if err != nil {
			return err
		}
	}
}

func (c *collector) checkHeader(at lines.Place, header []string) error {
	var columns, unused []string
	for _, heading := range header {
		column := columnOf(heading)
		switch {
		case column != "" && slices.Contains(columns, column):
			return at.Blame(fmt.Errorf("there are two columns for %s", column))
		case column != "":
			columns = append(columns, column)
		case strings.TrimSpace(heading) != "":
			unused = append(unused, fmt.Sprintf("%.40q", heading))
		}
	}
	for _, needed := range []string{"m", "n", "k"} {
		if !slices.Contains(columns, needed) {
			return at.Blame(fmt.Errorf("the header has no column %s", needed))
		}
	}
	if slices.Contains(columns, "trans") && (slices.Contains(columns, "ta") || slices.Contains(columns, "tb")) {
		return at.Blame(errors.New("give a column trans, or ta and tb, not both"))
	}
	if unused != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s: gputop does not use %.200s: it reads m, n, k, ta, tb, trans, batch, dt, post, name and count",
			at, strings.Join(unused, ", ")))
	}
	return nil
}

func (c *collector) takeRow(at lines.Place, header, cells []string) error {
	r := row{}
	for i, cell := range cells {
		switch cell = strings.TrimSpace(cell); {
		case cell == "":
		case i < len(header):
			r[columnOf(header[i])] = cell
		case !strings.HasPrefix(cells[0], "#"):
			return at.Blame(fmt.Errorf("%.40q is past the header's %d columns: put quotes around a cell with the separator in it", cell, len(header)))
		}
	}
	isHeader := columnOf(r["m"]) == "m" && columnOf(r["n"]) == "n"
	_, noSize := wholeNumber(r["m"])
	if len(r) == 0 || isHeader || strings.HasPrefix(cells[0], "#") && noSize != nil {
		return nil
	}
	// Its sums would pass for a problem's sizes.
	if slices.ContainsFunc(cells, totalLabel.MatchString) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s: the row of totals is not a problem", at))
		return nil
	}
	entry, draft, err := r.parse()
	if err != nil && !onednn.IsUnsupported(err) {
		return at.Blame(err)
	}
	if entry.Name = cmp.Or(r["name"], entry.Name); !c.wants(entry.Name) {
		return nil
	}
	if err != nil {
		entry.Skipped = err.Error()
		return c.add(at, entry)
	}
	return c.addWritten(at, entry, draft)
}
