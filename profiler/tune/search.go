package tune

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"time"

	"gputop/kernels"
	"gputop/kernels/op"
	"gputop/profiler"
)

const (
	// A move is worth a try unless it is expected to take this many times the leader's time.
	hopeless = 1.6
	// Most variants are far slower than the default, so they get one turn in this many.
	startEvery = 4
)

// search is a best-first walk over one plan's settings. Each step changes one tunable of a
// setting that has been timed.
type search struct {
	*tuner
	Outcome
	problem *op.Problem
	pinned  map[string]int64
	// starts are the default, earlier winners, and each variant as it comes.
	starts []Setting
	moves  []move
	// effects has the ratio of times that each change gave when it was last tried.
	effects map[change]float64
	seen    map[[sha256.Size]byte]bool
	// reached has the values of the settings that need no further move to them.
	reached map[string]bool
	leader  Trial

	// firstCost is the wall time of the default's run, and repeatCost that of one with nothing to build.
	spent, firstCost, repeatCost time.Duration
}

func (t *tuner) newSearch(fusion string) (s *search, err error) {
	s = &search{
		tuner: t, Outcome: Outcome{Fusion: fusion, Trials: []Trial{}}, starts: []Setting{{}},
		pinned: map[string]int64{}, effects: map[change]float64{}, seen: map[[sha256.Size]byte]bool{}, reached: map[string]bool{},
	}
	if s.problem, err = t.Request.Parse(); err != nil {
		return nil, err
	}
	for _, override := range t.Request.Options.Overrides {
		if s.pinned[override.Name], err = strconv.ParseInt(override.Value, 10, 64); err != nil {
			return nil, fmt.Errorf("-D %s=%s: tune can only hold a tunable at a whole number", override.Name, override.Value)
		}
	}
	if previous, found := t.Previous[fusion]; found && s.admits(previous) {
		s.starts = append(s.starts, previous)
	}
	var refusal error
	for _, variant := range kernels.Variants(s.problem.Kind) {
		if start := (Setting{variant, s.pinned}); s.admits(start) {
			if plan, err := start.Plan(s.problem, t.Device, fusion); err == nil {
				s.starts = append(s.starts, start)
			} else if refusal == nil || plan.Unsupported == "" {
				refusal = fmt.Errorf("the %s plan has nothing to tune: %w", fusion, err)
			}
		}
	}
	if len(s.starts) == 1 {
		return nil, cmp.Or(refusal, fmt.Errorf("--variant %s is for another operation", t.Request.Options.Variant))
	}
	return s, nil
}

// next takes a start that has won before, or else the most promising move, and now and then
// another variant. A start has no move.
func (s *search) next() (setting Setting, made move, found bool) {
	at, least := -1, hopeless*float64(s.leader.MedianNS)
	for i, m := range s.moves {
		if expected := s.expect(m); expected < least {
			at, least = i, expected
		}
	}
	if len(s.starts) > 0 && (at < 0 || len(s.Trials)%startEvery == startEvery-1 || len(s.starts[0].Tunables) > len(s.pinned)) {
		setting, s.starts = s.starts[0], s.starts[1:]
		return setting, move{}, true
	}
	if at < 0 {
		return Setting{}, move{}, false
	}
	made = s.moves[at]
	s.reach(made.goal)
	return s.apply(made), made, true
}

// step tries one candidate, unless the planner refuses it or it is one already tried by another name.
func (s *search) step(ctx context.Context, end time.Time) (cut bool, err error) {
	setting, made, found := s.next()
	if s.Exhausted = !found; !found {
		return false, nil
	}
	plan, refusal := setting.Plan(s.problem, s.Device, s.Fusion)
	key := fingerprint(plan)
	if len(s.Trials) > 0 && (refusal != nil || s.seen[key]) {
		return false, nil
	}
	s.seen[key] = true
	trial, cut, err := s.try(ctx, setting, end)
	if cut || err != nil {
		return cut, err
	}
	if at := slices.IndexFunc(plan.Choices, func(c kernels.Choice) bool { return c.Chosen }); at >= 0 {
		trial.Variant = plan.Choices[at].Variant
	}
	s.learn(trial, made, plan.Tunables)
	return false, nil
}

// try times a new leader twice and keeps the worse time, so that one lucky run cannot steer the search.
func (s *search) try(ctx context.Context, setting Setting, end time.Time) (trial Trial, cut bool, err error) {
	began := time.Now()
	trial, cut, err = s.measure(ctx, setting, end)
	s.firstCost = cmp.Or(s.firstCost, time.Since(began))
	if cut || err != nil || !s.leads(trial) {
		return trial, cut, err
	}
	began = time.Now()
	again, cut, err := s.measure(ctx, setting, s.end)
	if again.Status == profiler.OK {
		again.MedianNS, s.repeatCost = max(trial.MedianNS, again.MedianNS), time.Since(began)
	}
	return again, cut, err
}

func (s *search) leads(trial Trial) bool {
	return trial.Status == profiler.OK && (s.leader.MedianNS == 0 || trial.MedianNS < s.leader.MedianNS)
}

func (s *search) learn(trial Trial, made move, tunables []kernels.Tunable) {
	s.Trials = append(s.Trials, trial)
	s.DefaultNS = s.Trials[0].MedianNS
	if made.from.MedianNS > 0 {
		s.effects[made.change] = float64(cmp.Or(trial.MedianNS, 2*made.from.MedianNS)) / float64(made.from.MedianNS)
	}
	if trial.Status != profiler.OK {
		return
	}
	if s.leads(trial) {
		s.leader = trial
		// What suits one plan's main kernel often suits the other's.
		for _, other := range s.searches {
			if other != s && other.admits(trial.Setting) {
				other.starts, other.Exhausted = slices.Insert(other.starts, min(1, len(other.starts)), trial.Setting), false
			}
		}
	}
	s.addMoves(trial, tunables)
}
