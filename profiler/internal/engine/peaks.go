package engine

import (
	"cmp"
	"errors"

	"gputop/device"
	"gputop/profiler"
	"gputop/profiler/internal/explain"
	"gputop/profiler/internal/peaks"
	"gputop/profiler/internal/programs"
)

// wantsPeaks is false under Oclgrind, whose times mean nothing.
func (r *run) wantsPeaks() bool {
	return r.timed() && r.problem != nil && !r.request.NoPeaks && r.info.Platform != "Oclgrind"
}

func (r *run) lackingPeaks() peaks.Survey {
	return peaks.Lacking(r.info, cmp.Or(r.request.Peaks, r.peaks), r.problem)
}

func (r *run) measureAllPeaks() error {
	survey := peaks.All(r.info)
	r.programs.BuildAll(append(survey.Sources(), timingSource), func([]programs.Source) {
		r.announce(nil, "building micro-kernels", r.buildDeadline())
	})
	stopWatching := watchConditions(r.info)
	err := r.measurePeaks(survey)
	r.result.Warnings = append(r.result.Warnings, stopWatching()...)
	return err
}

func (r *run) measurePeaks(survey peaks.Survey) error {
	setup, err := r.timingSetup()
	if err != nil {
		return err
	}
	found, warnings, err := survey.Measure(setup, r.programs, func(what string) {
		r.progress(profiler.Progress{Phase: "measuring " + what, Plan: profiler.WorkingOnPeaks, Deadline: usualBuildDeadline})
	})
	if err == nil {
		r.peaks, r.result.Peaks, r.result.Warnings = found, found, append(r.result.Warnings, warnings...)
	}
	return err
}

// explain comes last, when the run's buffers can make room for the micro-kernels'.
func (r *run) explain() error {
	model := explain.Model{Problem: r.problem, CacheBytes: peaks.CacheBytes(r.info), Cache: r.request.Cache}
	if hint := model.ColdHint(); hint != "" {
		r.warn("%s", hint)
	}
	if !r.wantsPeaks() {
		return nil
	}
	r.owned.Release()
	if err := r.measurePeaks(r.lackingPeaks()); errors.Is(err, device.ErrOutOfMemory) || errors.Is(err, peaks.ErrUnmeasurable) {
		r.warn("no bounds are shown: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	model.Peaks = *r.result.Peaks
	for _, p := range r.healthy() {
		p.outcome.Bound = model.Bound(p.Plan, p.outcome.MedianNS)
		// Memory's bound can be passed honestly, by data that partly fits the cache.
		if b := p.outcome.Bound; b.By != profiler.ByMemory && b.Share > 1.2 {
			r.warn("a plan outran the device's peaks, which may have been measured while it was busy: 'gputop peaks' measures them again")
		}
	}
	if fused, unfused, both := r.compared(); both && r.request.Rival == nil {
		r.result.Prediction = explain.Predict(*fused.outcome, *unfused.outcome)
		r.result.Explanation = explain.Comparison(r.result)
	}
	return nil
}
