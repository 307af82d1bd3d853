package engine

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"gputop/device"
	"gputop/internal/parallel"
	"gputop/kernels/jit"
	"gputop/profiler"
)

// keptPrograms is more than the longest chain needs, so no run loses a program that it uses.
const keptPrograms = 128

type source struct{ text, options string }

type built struct {
	program device.Program
	log     string
	took    time.Duration
	err     error
}

type programCache struct {
	queue device.Queue
	kept  *lru.Cache[source, built]
}

func newProgramCache(queue device.Queue) *programCache {
	kept, err := lru.NewWithEvict(keptPrograms, func(_ source, b built) { queue.Release(b.program) })
	if err != nil {
		panic(err) // The size is constant and valid.
	}
	return &programCache{queue, kept}
}

// buildAll builds in parallel, and each distinct source once.
func (c *programCache) buildAll(sources []source) []built {
	results := make([]built, len(sources))
	parallel.Ranges(int64(len(sources)), 1, func(i, _ int64) {
		if slices.Index(sources, sources[i]) == int(i) {
			results[i] = c.build(sources[i])
		}
	})
	for i, s := range sources {
		results[i] = results[slices.Index(sources, s)]
	}
	return results
}

func (c *programCache) build(s source) built {
	if b, found := c.kept.Get(s); found {
		return b
	}
	began := time.Now()
	var b built
	b.program, b.log, b.err = c.queue.Build(s.text, s.options)
	if b.took = time.Since(began); b.err == nil {
		c.kept.Add(s, b)
	}
	return b
}

func (r *run) build() error {
	r.share()
	for _, p := range r.healthy() {
		// The deadline is for any one build, so each round is no larger than can run at once.
		for first := 0; first < len(p.Launches); first += runtime.GOMAXPROCS(0) {
			r.buildRound(p, first, min(len(p.Launches), first+runtime.GOMAXPROCS(0)))
		}
		r.share()
	}
	return nil
}

func (r *run) buildRound(p *plan, first, end int) {
	var sources []source
	for _, launch := range p.Launches[first:end] {
		sources = append(sources, source{launch.Source.Text, launch.BuildOptions})
	}
	// Some drivers take builds in turn however they are asked.
	r.announce(p, "building "+p.Launches[first].Name, r.buildDeadline()*time.Duration(len(sources)))
	for i, b := range r.programs.buildAll(sources) {
		kernel := &p.outcome.Kernels[first+i]
		kernel.BuildLog, kernel.BuildNS = b.log, b.took.Nanoseconds()
		kernel.Diagnostics, kernel.Resources = p.Launches[first+i].Source.Diagnose(b.log), jit.ReadResources(b.log)
		if b.err == nil && r.request.Assembly {
			kernel.Assembly = r.queue.Assembly(b.program)
		}
		p.programs = append(p.programs, b.program)
		if b.err != nil && p.outcome.Status == profiler.OK {
			p.outcome.Fail(profiler.BuildFailed, explainBuildFailure(*kernel, b.err))
		}
	}
}

func explainBuildFailure(kernel profiler.Kernel, err error) string {
	for _, d := range kernel.Diagnostics {
		if d.Severity == "error" {
			return fmt.Sprintf("%s: %s", kernel.Name, d)
		}
	}
	return fmt.Sprintf("%s: %v", kernel.Name, err)
}
