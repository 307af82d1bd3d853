package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"gputop/device"
	"gputop/kernels"
)

const (
	defaultBudget = 2 * time.Second
	longestBatch  = 20 * time.Millisecond
	// Where each phase ends, as a share of the budget.
	warmUpEnds, samplingEnds = 0.15, 0.95
	mostEventPasses          = 25
	mostRounds               = 5000
	// A round is retried this often past the budget before the device's clock is given up on.
	mostRetries = 8
)

// measurement times one or two plans against each other.
type measurement struct {
	run      *run
	samplers []*sampler
	began    time.Time
	budget   time.Duration
}

func (r *run) measure() error {
	m := &measurement{run: r, budget: cmp.Or(r.request.Budget, defaultBudget)}
	for _, phase := range []func() error{m.prepare, m.warmUp, m.poisonResults, m.sampleInTurn, m.traceEvents} {
		if err := phase(); err != nil {
			return err
		}
	}
	r.summarise(m.samplers)
	return nil
}

func (m *measurement) spent() float64 { return float64(time.Since(m.began)) / float64(m.budget) }

// prepare restores the real inputs, and redoes any setup that depends on them.
func (m *measurement) prepare() (err error) {
	r := m.run
	var g *gate
	if r.info.Type != device.CPU {
		r.announce(nil, "building the timing gate", r.buildDeadline())
		if g, err = r.newGate(); err != nil {
			return err
		}
	}
	for _, p := range r.healthy() {
		r.announce(p, "sending inputs", r.hostDeadline())
		if err := r.prepare(p, r.inputs); err != nil {
			return err
		}
		for i, launch := range p.Launches {
			if launch.Setup {
				err = errors.Join(err, r.launchAndWait(p, i))
			}
		}
		m.samplers = append(m.samplers, r.newSampler(p, g))
	}
	m.began = time.Now()
	return err
}

// warmUp brings clocks and caches to their working state, and sizes the batches.
func (m *measurement) warmUp() error {
	batch := min(longestBatch, m.budget/64)
	for _, s := range m.samplers {
		s.announce(m.spent())
		if err := s.traceEvents(); err != nil {
			return err
		}
		s.resize(batch)
	}
	for m.spent() < warmUpEnds {
		for _, s := range m.samplers {
			s.announce(m.spent())
			if _, _, err := s.sample(); err != nil {
				return err
			}
			s.resize(batch)
			s.dropped = 0
		}
	}
	return nil
}

// poisonResults makes sure that the check after timing sees only what timed launches wrote.
func (m *measurement) poisonResults() error {
	for _, s := range m.samplers {
		result := s.plan.buffers[kernels.Result]
		if err := m.run.queue.Fill(result.inner, 0, result.bytes, poisons[0]); err != nil {
			return err
		}
	}
	return m.run.queue.Finish()
}

// sampleInTurn alternates AB and BA, so that drift favours neither plan. A round counts only
// if every plan's sample does, which keeps the samples in pairs.
func (m *measurement) sampleInTurn() error {
	order := slices.Clone(m.samplers)
	var roundShare float64
	for round, kept := 0, 0; kept < mostRounds; round++ {
		start := m.spent()
		if start+roundShare > samplingEnds && (kept > 0 || round >= mostRetries) {
			break
		}
		taken := map[*sampler]float64{}
		for _, s := range order {
			s.announce(m.spent())
			ns, valid, err := s.sample()
			if err != nil {
				return err
			}
			if valid {
				taken[s] = ns
			}
		}
		if len(taken) == len(order) {
			kept++
			for s, ns := range taken {
				s.samples = append(s.samples, ns)
			}
		}
		slices.Reverse(order)
		roundShare = m.spent() - start
	}
	return nil
}

// traceEvents is apart from the samples because each event costs the device microseconds.
func (m *measurement) traceEvents() error {
	for range mostEventPasses {
		for _, s := range m.samplers {
			if time.Since(m.began)+s.estimate > m.budget {
				return nil
			}
			s.announce(m.spent())
			if err := s.traceEvents(); err != nil {
				return err
			}
		}
	}
	return nil
}
