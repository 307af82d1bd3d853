package engine

import (
	"errors"
	"time"

	"gputop/device"
	"gputop/profiler"
)

const (
	mostLaunches = 256
	// Launches longer than this keep the queue full by themselves.
	longLaunch = 100 * time.Microsecond
	// A plan longer than this outlasts whatever the caches held before it.
	longPlan = 50 * time.Millisecond
)

// sampler times one plan.
type sampler struct {
	run  *run
	plan *plan
	// timed indexes the launches that are not setup.
	timed []int
	// gate is nil on a CPU, where the host and the device are the same cores.
	gate *gate
	// hostPerLaunch is how long the host is allowed for each enqueue.
	hostPerLaunch time.Duration

	estimate    time.Duration
	repeats     int
	mostRepeats int
	// samples are nanoseconds for one run of the plan.
	samples []float64
	// events has, for each timed launch, its timestamps in each pass with events.
	events  [][]device.Times
	dropped int
}

func (r *run) newSampler(p *plan, g *gate) *sampler {
	s := &sampler{run: r, plan: p, gate: g, hostPerLaunch: 10 * time.Microsecond}
	for i, launch := range p.Launches {
		if !launch.Setup {
			s.timed = append(s.timed, i)
		}
	}
	s.events = make([][]device.Times, len(s.timed))
	s.mostRepeats = max(1, mostLaunches/len(s.timed)-1)
	return s
}

func (s *sampler) resize(batch time.Duration) {
	perRepeat := max(s.estimate, 1)
	if s.gated() {
		perRepeat += s.hostPerLaunch * time.Duration(len(s.timed))
	}
	s.repeats = min(max(1, int(batch/perRepeat)), s.mostRepeats)
}

func (s *sampler) gated() bool {
	return s.gate != nil && s.estimate < longLaunch*time.Duration(len(s.timed))
}

// submit runs count launches of the repeating plan, behind the gate if they are short, and
// returns the times of those that marked picks. It reports false if the gate opened early.
func (s *sampler) submit(count int, marked func(position int) bool) (times []device.Times, held bool, err error) {
	queue := s.run.queue
	gated := s.gated()
	if gated {
		if err := s.gate.shut(s.hostPerLaunch * time.Duration(count+16)); err != nil {
			return nil, false, err
		}
	}
	began := time.Now()
	events, err := s.enqueue(count, marked)
	defer func() {
		for _, event := range events {
			queue.Release(event)
		}
	}()
	opened := false
	if gated && err == nil {
		opened, err = queue.Ended(s.gate.event)
		s.adaptGate(time.Since(began)/time.Duration(count), count, opened)
	}
	if err = errors.Join(err, queue.Finish()); gated && err == nil {
		err = s.gate.learn()
	}
	times = make([]device.Times, len(events))
	for i := 0; i < len(events) && err == nil; i++ {
		times[i], err = queue.Times(events[i])
	}
	return times, !opened, err
}

func (s *sampler) enqueue(count int, marked func(position int) bool) (events []device.Event, err error) {
	for position := range count {
		index := s.timed[position%len(s.timed)]
		event, err := s.run.queue.Launch(s.plan.bound[index], s.plan.Launches[index].Grid, marked(position))
		if err != nil {
			return events, err
		}
		if marked(position) {
			events = append(events, event)
		}
	}
	return events, s.run.queue.Flush()
}

// adaptGate keeps the gate at about twice what the host needs, and shrinks the batch once
// the longest gate is too short.
func (s *sampler) adaptGate(perLaunch time.Duration, count int, opened bool) {
	switch {
	case !opened:
		s.hostPerLaunch = (7*s.hostPerLaunch + 2*perLaunch) / 8
	case s.hostPerLaunch*time.Duration(count) < longestGate:
		s.hostPerLaunch *= 2
	default:
		s.mostRepeats = max(1, s.repeats/2)
		s.repeats = s.mostRepeats
	}
}

func (s *sampler) announce(done float64) {
	deadline := s.run.launchDeadline()*time.Duration(len(s.timed)) + time.Second
	s.run.progress(profiler.Progress{Phase: "timing", Plan: s.plan.outcome.Fusion, Done: done, EstimateNS: int64(s.estimate), Deadline: deadline})
}

// sample times one batch between two events, with none inside. An untimed repeat goes first,
// so that the caches hold this plan's data and not the other's.
func (s *sampler) sample() (ns float64, valid bool, err error) {
	repeats, lead := s.repeats, len(s.timed)
	if s.estimate > longPlan {
		lead = 0
	}
	count := lead + repeats*len(s.timed)
	began := time.Now()
	times, held, err := s.submit(count, func(position int) bool { return position == max(lead-1, 0) || position == count-1 })
	if err != nil {
		return 0, false, err
	}
	from := times[0].End
	if lead == 0 {
		from = times[0].Start
	}
	span := time.Duration(times[len(times)-1].End - from)
	// Some drivers' clocks run backwards, stand still, or outrun the wall clock.
	if !held || span <= 0 || span > time.Since(began)*21/20 {
		s.dropped++
		return 0, false, nil
	}
	s.estimate = span / time.Duration(repeats)
	return float64(span) / float64(repeats), true, nil
}

// traceEvents runs the plan once with an event on every launch.
func (s *sampler) traceEvents() error {
	times, _, err := s.submit(len(s.timed), func(int) bool { return true })
	if err != nil {
		return err
	}
	for i, t := range times {
		s.events[i] = append(s.events[i], t)
	}
	if s.estimate == 0 {
		s.estimate = time.Duration(max(1, times[len(times)-1].End-times[0].Start))
	}
	return nil
}
