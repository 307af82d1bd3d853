package report

import (
	"cmp"
	"fmt"
	"slices"

	"gputop/internal/text"
	"gputop/internal/wording"
	"gputop/profiler"
	"gputop/profiler/tune"
)

const shownTrials = 5

// Tuning is each plan's fastest candidates, its failed ones and its verdict.
func Tuning(result tune.Result) string {
	var p page
	p.heading(profiler.Result{Problem: result.Problem, Device: result.Device})
	for _, plan := range result.Plans {
		p.line("\n%s: %s", plan.Fusion, wording.Tuning(plan))
		p.trials(plan.Trials)
	}
	p.warnings(result.Warnings)
	return p.String()
}

func (p *page) trials(trials []tune.Trial) {
	if len(trials) == 0 {
		return
	}
	usual := trials[0].String()
	passed := slices.DeleteFunc(slices.Clone(trials), func(t tune.Trial) bool { return t.Status != profiler.OK })
	slices.SortStableFunc(passed, func(a, b tune.Trial) int { return cmp.Compare(a.MedianNS, b.MedianNS) })
	rows := [][]string{{"in the search", "candidate"}}
	for i, trial := range passed {
		if trial.String() == usual {
			rows = append(rows, []string{text.Duration(trial.MedianNS), usual + " (the default)"})
		} else if i < shownTrials {
			rows = append(rows, []string{text.Duration(trial.MedianNS), trial.String()})
		}
	}
	failures := 0
	for _, trial := range trials {
		if trial.Status == profiler.OK {
			continue
		}
		if failures++; failures <= shownTrials {
			rows = append(rows, []string{string(trial.Status), fmt.Sprintf("%s: %.100s", trial, trial.Reason)})
		}
	}
	if failures > shownTrials {
		rows = append(rows, []string{"", fmt.Sprintf("and %d more that failed: --json lists them", failures-shownTrials)})
	}
	p.table("  ", rows)
}
