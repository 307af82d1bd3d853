package tune

import (
	"context"
	"slices"

	"gputop/profiler"
)

// A finalist must win five rounds out of five, or eight out of nine. Equal speeds do that
// one time in 24 before the margin is counted.
const (
	winsNeeded, winsAfterALoss = 5, 8
	// A round is won by taking this share of the default's time, or less.
	margin = 0.99
)

// conclude settles the verdict. An earlier winner is dropped only if it fails to be confirmed too.
func (s *search) conclude(ctx context.Context) error {
	s.Verdict = OutOfTime
	if len(s.Trials) == 0 {
		return nil
	}
	s.DefaultNS = s.Trials[0].MedianNS
	switch {
	case s.leader.MedianNS == 0:
		s.Verdict = Failed
		return nil
	case s.DefaultNS == 0:
		s.Verdict, s.Best, s.BestNS = Faster, &s.leader.Setting, s.leader.MedianNS
		return nil
	case len(s.Trials) > 1 || s.Exhausted:
		s.Verdict = Default
	}
	for _, finalist := range s.finalists() {
		if err := s.confirm(ctx, finalist); err != nil || s.Verdict != Default {
			return err
		}
	}
	return nil
}

func (s *search) finalists() (settings []Setting) {
	if float64(s.leader.MedianNS) <= margin*float64(s.DefaultNS) {
		settings = append(settings, s.leader.Setting)
	}
	if previous, found := s.Previous[s.Fusion]; found && (len(settings) == 0 || previous.String() != settings[0].String()) {
		settings = append(settings, previous)
	}
	return settings
}

// confirm runs the finalist and the default in the order ABBA, so that drift favours neither.
func (s *search) confirm(ctx context.Context, finalist Setting) error {
	const own, usual = 0, 1
	sides, order := [2]Setting{finalist, {}}, []int{own, usual}
	var times [2][]int64
	s.Verdict = Default
	for wins, losses := 0, 0; wins < map[int]int{0: winsNeeded, 1: winsAfterALoss}[losses]; slices.Reverse(order) {
		for _, side := range order {
			trial, cut, err := s.measure(ctx, sides[side], s.end, true)
			switch {
			case cut || err != nil:
				s.Verdict = OutOfTime
				return err
			case trial.Status != profiler.OK:
				s.Trials = append(s.Trials, trial)
				return nil
			}
			times[side] = append(times[side], trial.MedianNS)
		}
		if round := wins + losses; float64(times[own][round]) <= margin*float64(times[usual][round]) {
			wins++
		} else if losses++; losses > 1 {
			return nil
		}
	}
	s.Verdict, s.Best, s.BestNS, s.DefaultNS = Faster, &finalist, median(times[own]), median(times[usual])
	return nil
}

// median takes an odd number of times.
func median(times []int64) int64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
