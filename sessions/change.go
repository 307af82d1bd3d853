package sessions

import (
	"math"
	"slices"

	"gputop/device"
	"gputop/profiler"
)

// The verdicts on a plan, from the older run to the newer.
const (
	Faster      = "faster"
	Slower      = "slower"
	WithinNoise = "within_noise"
	// Lost is a plan that was ok and is now missing, failing or not timed.
	Lost = "lost"
	// NotCompared is a plan that had no time before.
	NotCompared = "not_compared"
)

// Change is what became of one plan.
type Change struct {
	Fusion  string `json:"fusion"`
	Verdict string `json:"verdict"`
	// A status is empty where the plan is missing.
	OldStatus profiler.Status `json:"old_status"`
	NewStatus profiler.Status `json:"new_status"`
	OldNS     int64           `json:"old_ns,omitempty"`
	NewNS     int64           `json:"new_ns,omitempty"`
	// Percent is the change in time, and NoisePercent the most that chance would explain in that direction.
	Percent      float64 `json:"percent"`
	NoisePercent float64 `json:"noise_percent"`
}

// Changes compares two results plan by plan. Earlier runs like either one show how much such
// runs scatter, and may be left out.
func Changes(before, after profiler.Result, repeats ...[]Entry) (changes []Change) {
	for _, fusion := range []string{profiler.Fused, profiler.Unfused, profiler.Unverified} {
		old, now := planOf(before, fusion), planOf(after, fusion)
		change := Change{Fusion: fusion, Verdict: NotCompared, OldStatus: old.Status, NewStatus: now.Status, OldNS: timeOf(old), NewNS: timeOf(now)}
		switch {
		case old.Status == "" && now.Status == "":
			continue
		case change.OldNS > 0 && change.NewNS > 0:
			between := max(usualNoise(before.Device, old.Timing), usualNoise(after.Device, now.Timing))
			for _, runs := range repeats {
				between = max(between, scatter(runs, fusion))
			}
			change.judge(old.Timing, now.Timing, between)
		case change.OldNS > 0 || old.Status == profiler.OK && now.Status != profiler.OK:
			change.Verdict = Lost
		}
		changes = append(changes, change)
	}
	return changes
}

func planOf(result profiler.Result, fusion string) profiler.Plan {
	if at := slices.IndexFunc(result.Plans, func(p profiler.Plan) bool { return p.Fusion == fusion }); at >= 0 {
		return result.Plans[at]
	}
	return profiler.Plan{}
}

func timeOf(plan profiler.Plan) int64 {
	if plan.Timing == nil || plan.Status != profiler.OK {
		return 0
	}
	return plan.MedianNS
}

// judge calls a change only if the two intervals are apart by more than the noise between runs.
func (c *Change) judge(old, now *profiler.Timing, between float64) {
	quick, slow, verdict := old, now, Slower
	if now.MedianNS < old.MedianNS {
		quick, slow, verdict = now, old, Faster
	}
	within := float64(max(quick.IntervalNS[1], quick.MedianNS)) / float64(quick.MedianNS) * float64(slow.MedianNS) / float64(max(1, slow.IntervalNS[0]))
	chance := max(1, within) * (1 + between)
	c.Percent, c.NoisePercent, c.Verdict = 100*(float64(now.MedianNS)/float64(old.MedianNS)-1), 100*(chance-1), WithinNoise
	if verdict == Faster {
		c.NoisePercent = 100 * (1 - 1/chance)
	}
	if float64(slow.MedianNS) > chance*float64(quick.MedianNS) {
		c.Verdict = verdict
	}
}

// usualNoise is how far apart separate runs fall, as a share. An interval cannot show that: clocks,
// the placing of buffers and the rest of the host stay much the same for the length of a run.
func usualNoise(info device.Info, timing *profiler.Timing) float64 {
	const fewestSamples, shortNS = 6, 100_000
	noise := 0.02
	switch {
	case timing.Samples < fewestSamples || len(timing.SamplesNS) == 0:
		return 0.5
	case info.Type == device.CPU:
		noise = 0.15
	case timing.MedianNS < shortNS:
		noise = 0.04
	}
	sorted := slices.Sorted(slices.Values(timing.SamplesNS))
	return max(noise, float64(sorted[len(sorted)*3/4]-sorted[len(sorted)/4])/float64(timing.MedianNS))
}

// scatter is about two standard deviations of the runs' medians, as a share, and unmoved by a rare stray.
func scatter(runs []Entry, fusion string) float64 {
	var logs []float64
	for _, run := range runs {
		if ns := run.Plan(fusion).MedianNS; ns > 0 {
			logs = append(logs, math.Log(float64(ns)))
		}
	}
	if len(logs) < 2 {
		return 0
	}
	centre := middle(logs)
	for i := range logs {
		logs[i] = math.Abs(logs[i] - centre)
	}
	return math.Expm1(3 * middle(logs))
}

func middle(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
