package engine

import (
	"gputop/profiler"
	"gputop/profiler/internal/explain"
	"gputop/profiler/internal/timing"
)

// mostCopiedLaunches bounds the work of setting up a small problem's copies.
const mostCopiedLaunches = 64

// coldCopies is how many more sets of buffers a plan needs, so that none is in the cache when
// its turn comes. A small problem would need thousands, and has the cache emptied instead.
func (r *run) coldCopies(p *plan) (count int64, evict bool) {
	if r.request.Cache != profiler.CacheCold || !r.timed() || r.problem == nil || !p.ok() {
		return 0, false
	}
	needed := (timing.OverflowBytes(r.info) - 1) / explain.Footprint(p.Plan)
	most := max(8, mostCopiedLaunches/int64(len(p.Launches)))
	return min(needed, most), needed > most
}

func (r *run) copyForColdRuns() error {
	for _, p := range r.healthy() {
		count, _ := r.coldCopies(p)
		for range count {
			r.announce(p, "copying buffers for cold runs", r.hostDeadline())
			twin := &plan{Plan: p.Plan, outcome: p.outcome, blame: p.blame, stages: p.stages, programs: p.programs, verified: p.verified}
			inputs, err := r.allocateInputs()
			if err == nil {
				err = r.allocatePlan(twin, inputs)
			}
			if err == nil {
				err = r.setUp(twin)
			}
			if err != nil {
				return err
			}
			p.copies = append(p.copies, twin)
		}
	}
	return nil
}
