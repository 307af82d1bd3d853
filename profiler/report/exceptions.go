package report

import (
	"cmp"
	"fmt"
	"regexp"

	"gputop/internal/wording"
	"gputop/profiler"
)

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
			failed = append(failed, append(about, cmp.Or(row.Failure, whyFailed(row.Result))))
		} else if row.Skipped != "" {
			skipped = append(skipped, append(about, row.Skipped))
		}
	}
	p.section("Failed", failed)
	p.section("Skipped", skipped)
	p.section("Notes", tally(rows, func(r Row) []string { return r.Notes }))
	p.section("Warnings", tally(keep(rows, func(r Row) bool { return r.Result != nil }), func(r Row) []string { return r.Result.Warnings }))
}

// whyFailed is empty where there is no result, or nothing in it failed.
func whyFailed(result *profiler.Result) string {
	if result == nil {
		return ""
	}
	for _, plan := range result.Plans {
		if plan.Status != profiler.OK {
			return plan.Fusion + ": " + wording.Outcome(plan)
		}
	}
	for _, saving := range result.Breakdown.All() {
		if saving.Status != profiler.OK {
			return fmt.Sprintf("breakdown: %s: %s", saving.Status, saving.Reason)
		}
	}
	return ""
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

var figure = regexp.MustCompile(`\b\d[\d.,]*`)

// tally gives each remark once, as it is about its first row. Others may have other figures.
func tally(rows []Row, remarksOf func(Row) []string) (table [][]string) {
	counts := map[string]int{}
	gist := func(remark string) string { return figure.ReplaceAllString(remark, "") }
	for _, row := range rows {
		for _, remark := range remarksOf(row) {
			if counts[gist(remark)]++; counts[gist(remark)] == 1 {
				table = append(table, []string{cmp.Or(row.Name, row.Problem), remark})
			}
		}
	}
	for _, cells := range table {
		if others := counts[gist(cells[1])] - 1; others > 0 {
			cells[0] += fmt.Sprintf(" and %d more", others)
		}
	}
	return table
}
