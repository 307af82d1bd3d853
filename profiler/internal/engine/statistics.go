package engine

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"gputop/device"
	"gputop/profiler"
)

const (
	confidence      = 0.95
	mostKeptSamples = 200
	// fewestSamples is the fewest whose range holds the median with that confidence.
	fewestSamples = 6
	// A ratio must be clear of 1 by leastDifference to be called, and plans whose whole
	// interval lies within sameWithin of 1 are the same.
	leastDifference, sameWithin = 0.01, 0.02
)

// median assumes nothing about the distribution.
func median(values []float64) (centre, lo, hi float64) {
	sample := benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
	summary := benchmath.AssumeNothing.Summary(sample, confidence)
	return summary.Center, max(summary.Lo, slices.Min(values)), min(summary.Hi, slices.Max(values))
}

func (r *run) summarise(samplers []*sampler) {
	for _, s := range samplers {
		if len(s.samples) == 0 {
			s.plan.outcome.Fail(profiler.Unsupported, "the answer is right, but no usable time came from the device's clock")
			continue
		}
		if s.dropped > len(s.samples)/10 {
			r.warn("%d samples of the %s plan were dropped: the host fell behind the device, or the timestamps were impossible",
				s.dropped, s.plan.outcome.Fusion)
		}
		if len(s.samples) < fewestSamples {
			r.warn("the time allowed gave only %d of the %d samples that an interval needs: raise --time", len(s.samples), fewestSamples)
		}
		s.plan.outcome.Timing = s.timing()
		for i, index := range s.timed {
			s.plan.outcome.Kernels[index].Events = medianEvents(s.events[i], s.events[0])
		}
	}
	if len(samplers) == 2 && r.result.OK() {
		r.result.Speedup = compareSamples(samplers[0].samples, samplers[1].samples)
	}
}

func (s *sampler) timing() *profiler.Timing {
	centre, lo, hi := median(s.samples)
	centre = math.Round(centre)
	return &profiler.Timing{
		MedianNS: int64(centre), IntervalNS: [2]int64{int64(lo), int64(math.Ceil(hi))},
		OpsPerS: s.run.problem.Operations() / max(centre, 1) * 1e9, BytesPerS: float64(s.plan.Bytes()) / max(centre, 1) * 1e9,
		Samples: len(s.samples), SamplesNS: thin(s.samples), Repeats: s.repeats,
	}
}

func thin(samples []float64) []int64 {
	kept := make([]int64, min(len(samples), mostKeptSamples))
	for i := range kept {
		kept[i] = int64(math.Round(samples[i*len(samples)/len(kept)]))
	}
	return kept
}

// medianEvents takes one launch's times in each pass, and those of the plan's first launch.
func medianEvents(own, first []device.Times) *profiler.Events {
	over := func(span func(own, first device.Times) int64) int64 {
		var spans []float64
		for pass, times := range own {
			spans = append(spans, float64(max(0, span(times, first[pass]))))
		}
		centre, _, _ := median(spans)
		return int64(centre)
	}
	return &profiler.Events{
		QueuedToSubmitNS: over(func(t, _ device.Times) int64 { return t.Submit - t.Queued }),
		SubmitToStartNS:  over(func(t, _ device.Times) int64 { return t.Start - t.Submit }),
		StartToEndNS:     over(func(t, _ device.Times) int64 { return t.End - t.Start }),
		StartNS:          over(func(t, first device.Times) int64 { return t.Start - first.Start }),
	}
}

// compareSamples takes its interval from the ratios of neighbouring batches, which share
// whatever the clocks and the temperature were doing.
func compareSamples(fused, unfused []float64) *profiler.Speedup {
	ratios := make([]float64, len(fused))
	for i := range ratios {
		ratios[i] = unfused[i] / fused[i]
	}
	fusedNS, _, _ := median(fused)
	unfusedNS, _, _ := median(unfused)
	ratio := math.Round(unfusedNS) / max(1, math.Round(fusedNS))
	_, lo, hi := median(ratios)
	lo, hi = min(lo, ratio), max(hi, ratio)

	speedup := &profiler.Speedup{Ratio: ratio, Interval: [2]float64{lo, hi}, Verdict: "unclear"}
	switch {
	case len(ratios) < fewestSamples:
	case lo >= 1-sameWithin && hi <= 1+sameWithin:
		speedup.Verdict = "same"
	case lo > 1+leastDifference:
		speedup.Verdict = "faster"
	case hi < 1-leastDifference:
		speedup.Verdict = "slower"
	}
	return speedup
}
