package sessions

import (
	"fmt"
	"slices"

	"gputop/profiler"
)

// subject is what two runs must share to be compared.
type subject struct {
	problem string
	cache   profiler.Cache
}

func (e Entry) subject() subject { return subject{e.Problem, e.Cache} }

func (e Entry) card() string { return fmt.Sprint(e.Host, "\n", e.DeviceIndex, "\n", e.Device) }

// onlyChecked is a run that says nothing against a timed one before it.
func (e Entry) onlyChecked() bool {
	return e.OK() && !slices.ContainsFunc(e.Plans, func(o Outcome) bool { return o.MedianNS > 0 })
}

// bySubject groups runs, in order of first appearance.
func bySubject(entries []Entry) (order []subject, groups map[subject][]Entry) {
	groups = map[subject][]Entry{}
	for _, entry := range entries {
		if groups[entry.subject()] == nil {
			order = append(order, entry.subject())
		}
		groups[entry.subject()] = append(groups[entry.subject()], entry)
	}
	return order, groups
}

// latestByCard has each card's latest run, and ends with the latest of all.
func latestByCard(entries []Entry) (latest []Entry) {
	for _, entry := range entries {
		at := slices.IndexFunc(latest, func(e Entry) bool { return e.card() == entry.card() })
		if at < 0 {
			latest = append(latest, entry)
		} else if !entry.onlyChecked() || latest[at].onlyChecked() {
			latest = append(slices.Delete(latest, at, at+1), entry)
		}
	}
	return latest
}

// pair is two runs of one subject. A side that has none is nil.
type pair struct{ before, after *Entry }

// match pairs the latest runs of one subject: card with card where both sessions used the same
// ones, as on a fleet, or else model with model, as on a CI machine that is new each time.
func match(before, after []Entry) (pairs []pair) {
	before, after = latestByCard(before), latestByCard(after)
	if len(before) == 0 {
		return []pair{{nil, &after[len(after)-1]}}
	}
	paired := map[string]bool{}
	for i, old := range before {
		if at := slices.IndexFunc(after, func(e Entry) bool { return e.card() == old.card() }); at >= 0 {
			pairs, paired[old.Device] = append(pairs, pair{&before[i], &after[at]}), true
		}
	}
	for i, old := range slices.Backward(before) {
		if paired[old.Device] {
			continue
		}
		var best *Entry
		for j := range after {
			if best == nil || best.Device != old.Device || after[j].Device == old.Device {
				best = &after[j]
			}
		}
		pairs, paired[old.Device] = append(pairs, pair{&before[i], best}), true
	}
	return pairs
}
