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

// total is the time of some rows, each multiplied by its count.
type total struct {
	fused, unfused float64
	// compared says that some row has both plans.
	compared bool
	// unclear counts the rows whose samples do not bear out their difference.
	unclear int
}

func (t *total) add(rows ...Row) {
	for _, r := range rows {
		fused, unfused := r.weighted()
		t.fused, t.unfused, t.compared = t.fused+fused, t.unfused+unfused, t.compared || r.timed() && len(r.Result.Plans) > 1
		if r.timed() && r.Result.Speedup != nil && r.Result.Speedup.Verdict == "unclear" {
			t.unclear++
		}
	}
}

func (t total) String() string {
	if !t.compared {
		return text.SignedDuration(t.fused)
	}
	return fmt.Sprintf("%s fused, %s unfused, %s saved (%.2fx)%s",
		text.SignedDuration(t.fused), text.SignedDuration(t.unfused), text.SignedDuration(t.unfused-t.fused), t.unfused/t.fused, wording.Unclear(t.unclear))
}

var savedColumn = plainColumn("saved x count", func(r Row) string {
	if r.Result.Speedup == nil {
		return ""
	}
	fused, unfused := r.weighted()
	return text.SignedDuration(unfused - fused)
})

// Batch ranks problems by the time that fusion saves, times their counts, and adds them up.
func Batch(rows []Row) string {
	groups, targets := byProblem(keep(rows, Row.succeeded)), targetsOf(rows)
	slices.SortStableFunc(groups, func(a, b []Row) int {
		var x, y total
		x.add(a...)
		y.add(b...)
		return cmp.Or(cmp.Compare(y.unfused-y.fused, x.unfused-x.fused), cmp.Compare(y.fused, x.fused))
	})
	var p page
	p.results(groups, targets, nameColumn, countColumn, deviceColumn,
		planColumn(profiler.Fused), planColumn(profiler.Unfused), speedupColumn, savedColumn, fleetColumn, problemColumn)
	p.exceptions(rows)
	failed, skipped := keep(rows, Row.Failed), keep(rows, func(r Row) bool { return r.Skipped != "" })
	p.line("\n%d verified, %d failed, %d skipped", len(rows)-len(failed)-len(skipped), len(failed), len(skipped))
	switch timed := keep(rows, Row.timed); {
	case len(timed) == 0:
	case len(targets) > 1:
		p.fleetTotals(groups, targets)
	default:
		var sum total
		sum.add(timed...)
		p.line("weighted total: %s", sum)
	}
	return p.String()
}

// List is a batch before it has run.
func List(rows []Row) string {
	table := [][]string{{"name", "count", "problem"}}
	for _, row := range keep(rows, func(r Row) bool { return r.Skipped == "" }) {
		table = append(table, []string{row.Name, humanize.Comma(row.Count), row.Problem})
	}
	var p page
	if len(table) > 1 {
		p.table("", table)
	}
	p.exceptions(rows)
	p.line("\n%s, %d skipped", english.Plural(len(table)-1, "problem", ""), len(rows)+1-len(table))
	return p.String()
}
