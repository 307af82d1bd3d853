package timing

import (
	"cmp"
	"time"

	"gputop/device"
)

const (
	mostLaunches = 256
	// Launches longer than this keep the queue full by themselves.
	longLaunch = 100 * time.Microsecond
	// A run longer than this outlasts whatever the caches held before it.
	longRun = 50 * time.Millisecond
)

// sampler times one subject.
type sampler struct {
	Subject
	Series
	*tools
	// launches is how many one run has.
	launches int
	// hostPerLaunch is how long the host is allowed for each enqueue.
	hostPerLaunch time.Duration
	// estimate is the least time seen for one run. Noise would size equal subjects' batches
	// differently, and a longer batch catches more interruptions.
	estimate time.Duration
	// longest is how long a batch should last.
	longest     time.Duration
	mostRepeats int
}

func newSampler(subject Subject, t *tools, longest time.Duration) *sampler {
	s := &sampler{Subject: subject, tools: t, longest: longest, launches: len(subject.Copies[0]), hostPerLaunch: 10 * time.Microsecond}
	s.Events = make([][]device.Times, s.launches)
	s.mostRepeats = max(1, mostLaunches/s.launches-1)
	if s.Evict {
		s.mostRepeats = min(s.mostRepeats, max(1, len(s.Copies)-1))
	}
	return s
}

// resize takes in one run's time from a batch of runs. The wall clock keeps a false time from
// making batches long enough for a watchdog to notice.
func (s *sampler) resize(seen time.Duration, b batch, runs int) {
	seen = max(1, seen, (b.wall-b.held)/time.Duration(2*runs))
	s.estimate = min(seen, cmp.Or(s.estimate, seen))
	perRepeat := s.estimate
	if s.gated() {
		perRepeat += s.hostPerLaunch * time.Duration(s.launches)
	}
	s.Repeats = min(max(1, int(s.longest/perRepeat)), s.mostRepeats)
}

func (s *sampler) gated() bool {
	return s.gate != nil && s.estimate < longLaunch*time.Duration(s.launches)
}

// sample times one batch between two events. An untimed repeat goes first, so that the
// caches hold this subject's code and, unless it has copies, its data.
func (s *sampler) sample() (ns float64, valid bool, err error) {
	repeats, lead, gated := s.Repeats, 1, s.gated()
	if s.estimate > longRun {
		lead = 0
	}
	first, last := max(lead*s.launches-1, 0), (lead+repeats)*s.launches-1
	b, err := s.submit(lead+repeats, gated, func(position int) bool { return position == first || position == last })
	if err != nil {
		return 0, false, err
	}
	from, to := b.times[0].End, b.times[len(b.times)-1].End
	if lead == 0 {
		from = b.times[0].Start
	}
	span := time.Duration(to - from)
	switch {
	// Some drivers' clocks run backwards, stand still, or outrun the wall clock.
	case span <= 0 || span > b.wall*21/20 || b.times[0].End < b.times[0].Start:
		s.Impossible++
		return 0, false, nil
	case b.late:
		s.Late++
		return 0, false, nil
	case !gated:
		s.HostPacedNS = append(s.HostPacedNS, float64(b.wall)/float64(lead+repeats))
	}
	s.compareClocks(time.Duration(to-min(b.times[0].Queued, b.times[0].Start)), b.wall)
	s.resize(span/time.Duration(repeats), b, lead+repeats)
	return float64(span) / float64(repeats), true, nil
}

// paceByHost times a batch as an application would issue it. Samples with no gate do that anyway.
func (s *sampler) paceByHost() error {
	if !s.gated() {
		return nil
	}
	b, err := s.submit(s.Repeats+1, false, func(int) bool { return false })
	s.HostPacedNS = append(s.HostPacedNS, float64(b.wall)/float64(s.Repeats+1))
	return err
}

// traceEvents runs the subject once with an event on every launch.
func (s *sampler) traceEvents() error {
	b, err := s.submit(1, s.gated(), func(int) bool { return true })
	if err != nil {
		return err
	}
	for i, t := range b.times {
		s.Events[i] = append(s.Events[i], t)
	}
	if s.estimate == 0 {
		s.resize(min(b.wall, time.Duration(b.times[len(b.times)-1].End-b.times[0].Start)), b, 1)
	}
	return nil
}
