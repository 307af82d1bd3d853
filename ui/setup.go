package ui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	tea "charm.land/bubbletea/v2"

	"gputop/profiler"
	"gputop/ui/internal/draw"
)

// What `gputop run` assumes, and so what a command need not spell.
const (
	defaultSeed   = 1
	defaultBudget = 2 * time.Second
)

var errNotReady = errors.New("no device is ready yet")

func (m *model) outline(setup Setup) (run, error) {
	if m.device == nil {
		return run{}, errNotReady
	}
	setup.Request.Device = m.device.Index
	result, plans, err := profiler.Outline(setup.Request, *m.device)
	return run{setup: setup, plans: plans, result: result}, err
}

// adopt makes a setup the current one, and replans at once. A bad one changes nothing.
func (m *model) adopt(setup Setup) error {
	planned, err := m.outline(setup)
	if err != nil {
		return err
	}
	planned.setup.Request.Problem = planned.result.Problem
	m.setup, m.planned = planned.setup, planned
	plans := planned.result.Plans
	if plans[len(plans)-1].Fusion != profiler.Unfused {
		setup.Request.Fusion = profiler.FusionOff
		// Without it the macros are merely shown with no diff.
		unfused, _ := m.outline(setup)
		plans = unfused.result.Plans
	}
	m.unfused = nil
	if len(plans) > 0 {
		m.unfused = mainMacros(plans[len(plans)-1])
	}
	return nil
}

// withProblem keeps what does not depend on the problem.
func (s Setup) withProblem(problem string) Setup {
	s.Request.Problem, s.Request.Constants, s.Request.Tensors, s.Inputs = problem, nil, nil, nil
	return s
}

func (m *model) cycleFusion() tea.Cmd {
	order := []profiler.Fusion{profiler.FusionBoth, profiler.FusionOn, profiler.FusionOff}
	setup := m.setup
	setup.Request.Fusion = order[(slices.Index(order, setup.Request.Fusion)+1)%len(order)]
	m.complain(m.adopt(setup))
	m.panes[0].rewind()
	return nil
}

// arguments spells a setup as the words after `gputop run`, quoted for a shell.
func (s Setup) arguments() string {
	r := s.Request
	words := strings.Fields(r.Problem)
	add := func(needed bool, more ...string) {
		if needed {
			words = append(words, more...)
		}
	}
	add(r.Fusion != profiler.FusionBoth, "--fusion", string(r.Fusion))
	add(r.Options.Variant != "", "--variant", r.Options.Variant)
	for _, override := range r.Options.Overrides {
		add(true, "-D", override.Name+"="+override.Value)
	}
	add(len(r.Options.Templates) > 0, "--kernel-dir", s.KernelDir)
	for _, input := range s.Inputs {
		add(true, "--input", input)
	}
	add(r.Seed != defaultSeed, "--seed", fmt.Sprint(r.Seed))
	add(r.Goal == profiler.GoalCheck, "--check-only")
	add(r.Budget != 0 && r.Budget != defaultBudget, "--time", r.Budget.String())
	add(r.Timeout != 0, "--timeout", r.Timeout.String())
	add(r.Device != 0, "--device", fmt.Sprint(r.Device))
	return shellescape.QuoteCommand(words)
}

func (m *model) copyCommand() tea.Cmd {
	command := "gputop run " + m.setup.arguments()
	m.say(draw.Good, "copied: %s", command)
	return tea.SetClipboard(command)
}
