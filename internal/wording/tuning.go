package wording

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"gputop/internal/text"
	"gputop/profiler/tune"
)

// Tuning says how a plan's search ended.
func Tuning(plan tune.Outcome) string {
	tried := english.Plural(len(plan.Trials), "candidate", "")
	switch {
	case plan.Verdict == tune.Faster && plan.DefaultNS == 0:
		return fmt.Sprintf("the default fails, and %s takes %s (%s)", plan.Best, text.Duration(plan.BestNS), tried)
	case plan.Verdict == tune.Faster:
		return fmt.Sprintf("%.2fx as fast, %s against the default's %s, with %s (%s)",
			float64(plan.DefaultNS)/float64(plan.BestNS), text.Duration(plan.BestNS), text.Duration(plan.DefaultNS), plan.Best, tried)
	case plan.Verdict == tune.Default && plan.Exhausted:
		return fmt.Sprintf("nothing proved faster than the default (%s, and none that is left looks promising)", tried)
	case plan.Verdict == tune.Default:
		return fmt.Sprintf("nothing proved faster than the default (%s: more --time would try more)", tried)
	case plan.Verdict == tune.Failed:
		return fmt.Sprintf("no right answer came from %s", tried)
	}
	return fmt.Sprintf("the time ended before a winner was confirmed (%s): raise --time", tried)
}

// TuningProgress says what a search is doing.
func TuningProgress(p tune.Progress) string {
	doing := "trying"
	if p.Confirming {
		doing = "confirming"
	}
	return fmt.Sprintf("%s left, %d tried; %s at %.2fx, %s %s", p.Left.Round(time.Second), p.Tried, p.Fusion, p.Gain, doing, p.Setting.Brief())
}
