// Package peaks measures the most that a device can do, with micro-kernels that prove that
// they did the work.
//
// A peak is the fastest of many short launches, since interference only ever slows one.
package peaks

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"gputop/device"
	"gputop/kernels/op"
	"gputop/profiler"
	"gputop/profiler/internal/programs"
	"gputop/profiler/internal/scope"
	"gputop/profiler/internal/timing"
)

// How long each peak is given: on request, and on the way through a run.
const thorough, brief = 200 * time.Millisecond, 20 * time.Millisecond

// Survey is some peaks that are yet to be measured.
type Survey struct {
	info  device.Info
	known profiler.Peaks
	units []unit
	each  time.Duration
}

// All measures everything afresh.
func All(info device.Info) Survey { return Survey{info: info, units: unitsOf(info), each: thorough} }

// Lacking measures what a problem's bounds need beyond what is known, which may be nil.
func Lacking(info device.Info, known *profiler.Peaks, problem *op.Problem) Survey {
	s := Survey{info: info, each: brief}
	if known != nil {
		s.known, s.known.Compute = *known, slices.Clone(known.Compute)
	}
	serving := slices.DeleteFunc(unitsOf(info), func(u unit) bool { return !u.Serves(problem) })
	for i, u := range serving {
		// Floats come last, and may outrun a device's integers.
		if (i == 0 || i == len(serving)-1) && !slices.ContainsFunc(s.known.Compute, func(c profiler.ComputePeak) bool {
			return c.Type == u.Type && c.Unit == u.Unit
		}) {
			s.units = append(s.units, u)
		}
	}
	return s
}

func (s Survey) lacksBasics() bool {
	return s.known.BytesPerS <= 0 || s.known.CacheBytesPerS <= 0 || s.known.LaunchNS <= 0
}

// Sources lists what Measure will build.
func (s Survey) Sources() (sources []programs.Source) {
	if s.lacksBasics() {
		sources = append(sources, memorySource(s.info))
	}
	for _, u := range s.units {
		sources = append(sources, u.source)
	}
	return sources
}

// Measure takes the queue and the timing program from setup, and announces each peak first.
// An instruction whose kernel does not build or miscounts is left out, with a warning.
func (s Survey) Measure(setup timing.Setup, cache *programs.Cache, announce func(what string)) (_ *profiler.Peaks, warnings []string, err error) {
	m := &meter{Setup: setup, cache: cache, owned: scope.New(setup.Queue)}
	m.Budget = s.each
	defer m.owned.Release()
	found := s.known
	if s.lacksBasics() {
		announce("bandwidth and the launch floor")
		if err := m.basics(&found); err != nil {
			return nil, nil, err
		}
	}
	for _, u := range s.units {
		announce(fmt.Sprintf("%s %s", u.Type, u.Unit))
		switch u.OpsPerS, err = m.compute(u); {
		case errors.Is(err, ErrUnmeasurable):
			warnings = append(warnings, fmt.Sprintf("%s %s: %v", u.Type, u.Unit, err))
		case err != nil:
			return nil, nil, err
		default:
			found.Compute = append(found.Compute, u.ComputePeak)
		}
	}
	return &found, warnings, nil
}

// CacheBytes is the size of a device's last cache. NVIDIA's driver reports its first levels
// instead, so those come from the architecture: the least that its larger chips have.
func CacheBytes(info device.Info) int64 {
	if info.ComputeCapability == 0 {
		return info.CacheBytes
	}
	for _, architecture := range []struct{ from, mebibytes int64 }{{120, 48}, {100, 126}, {90, 50}, {89, 48}, {86, 4}, {80, 40}} {
		if int64(info.ComputeCapability) >= architecture.from {
			return architecture.mebibytes << 20
		}
	}
	return 4 << 20
}
