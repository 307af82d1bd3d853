package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"gputop/internal/text"
	"gputop/internal/wording"
	"gputop/profiler"
)

// column gives a row's cell. It is also given the rows of the same problem on every device.
type column struct {
	heading string
	cell    func(row Row, peers []Row) string
}

func plainColumn(heading string, cell func(Row) string) column {
	return column{heading, func(row Row, _ []Row) string { return cell(row) }}
}

var (
	nameColumn    = plainColumn("name", func(r Row) string { return r.Name })
	countColumn   = plainColumn("count", func(r Row) string { return humanize.Comma(r.Count) })
	problemColumn = plainColumn("problem", func(r Row) string { return r.Problem })
	deviceColumn  = plainColumn("device", func(r Row) string { return r.Target })
	speedupColumn = plainColumn("speed-up", func(r Row) string {
		if r.Result.Speedup == nil {
			return ""
		}
		return fmt.Sprintf("%.2fx %s", r.Result.Speedup.Ratio, r.Result.Speedup.Verdict)
	})
)

// planColumn has the plan's time, or only that it was right.
func planColumn(fusion string) column {
	return plainColumn(fusion, func(r Row) string {
		at := slices.IndexFunc(r.Result.Plans, func(p profiler.Plan) bool { return p.Fusion == fusion })
		switch {
		case at < 0:
			return ""
		case r.Result.Plans[at].Timing == nil:
			return "verified"
		}
		return text.Duration(r.Result.Plans[at].MedianNS)
	})
}

// results leaves out a column that no row has, and names the device above the table if there is only one.
func (p *page) results(groups [][]Row, targets []string, columns ...column) {
	if len(groups) == 0 {
		return
	}
	if len(targets) == 1 {
		p.line("on %s\n", text.Line(targets[0]))
		columns = slices.DeleteFunc(columns, func(c column) bool { return c.heading == deviceColumn.heading })
	}
	table := make([][]string, 1+len(slices.Concat(groups...)))
	for _, c := range columns {
		cells := []string{c.heading}
		for _, peers := range groups {
			for _, row := range peers {
				cells = append(cells, c.cell(row, peers))
			}
		}
		for i := 0; cmp.Or(cells[1:]...) != "" && i < len(cells); i++ {
			table[i] = append(table[i], cmp.Or(cells[i], "-"))
		}
	}
	p.table("", table)
}

// Sweep compares the runs of one or more problems on one or more devices, in their order.
func Sweep(rows []Row) string {
	var p page
	throughput := plainColumn("throughput", func(r Row) string {
		if !r.timed() {
			return ""
		}
		return wording.Throughput(*r.Result, r.Result.Plans[0])
	})
	p.results(byProblem(keep(rows, Row.succeeded)), targetsOf(rows),
		deviceColumn, planColumn(profiler.Fused), planColumn(profiler.Unfused), speedupColumn, throughput, fleetColumn, problemColumn)
	p.exceptions(rows)
	return p.String()
}

// exceptions lists whatever the table has no place for.
func (p *page) exceptions(rows []Row) {
	several := len(targetsOf(rows)) > 1
	var failed, skipped [][]string
	for _, row := range rows {
		about := []string{row.Problem}
		if row.Source != "" {
			about = []string{row.Name, row.Source}
		}
		if several {
			about = append(about, row.Target)
		}
		if row.Failed() {
			failed = append(failed, append(about, row.whyFailed()))
		} else if row.Skipped != "" {
			skipped = append(skipped, append(about, row.Skipped))
		}
	}
	p.section("Failed", failed)
	p.section("Skipped", skipped)
	p.section("Notes", tally(rows, func(r Row) []string { return r.Notes }))
	p.section("Warnings", tally(keep(rows, func(r Row) bool { return r.Result != nil }), func(r Row) []string { return r.Result.Warnings }))
}

func (r Row) whyFailed() string {
	if r.Result == nil {
		return r.Failure
	}
	plan := r.Result.Plans[slices.IndexFunc(r.Result.Plans, func(p profiler.Plan) bool { return p.Status != profiler.OK })]
	return plan.Fusion + ": " + wording.Outcome(plan)
}

func (p *page) section(title string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	if p.Len() > 0 {
		p.line("")
	}
	p.line("%s", title)
	p.table("  ", rows)
}

// tally gives each distinct remark once, with the first row that it is about.
func tally(rows []Row, remarksOf func(Row) []string) (table [][]string) {
	counts := map[string]int{}
	for _, row := range rows {
		for _, remark := range remarksOf(row) {
			if counts[remark]++; counts[remark] == 1 {
				table = append(table, []string{cmp.Or(row.Name, row.Problem), remark})
			}
		}
	}
	for _, cells := range table {
		if others := counts[cells[1]] - 1; others > 0 {
			cells[0] += " and " + english.Plural(others, "other", "")
		}
	}
	return table
}
