// Package ui is the terminal interface.
//
// Update changes the model, and the view only reads it. Nothing here waits for a driver: work
// goes to a profiler.Runner as a command, and an answer that has gone stale is dropped.
package ui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"gputop/profiler"
)

// Setup is a request, with what it takes to spell it as a command again.
type Setup struct {
	Request profiler.Request
	// Device is a number or part of a name, or empty to stay on the same one.
	Device string
	// KernelDir is where the request's edited templates came from.
	KernelDir string
	// Inputs are the --input values behind the request's constants and tensors.
	Inputs []string
}

// Config is what the interface needs from its program.
type Config struct {
	Runner profiler.Runner
	// Parse reads what would follow `gputop run`, whose flags are listed in Flags.
	Parse func(line string) (Setup, error)
	Flags []string
	// Device and KernelDir are the ones to start with.
	Device, KernelDir string
	// Home is where a kernel directory is made when a template is edited without one.
	Home string
	// Theme is auto, dark, light or 16.
	Theme string
	ASCII bool
}

// framesPerSecond is smooth enough, and each tick costs an idle terminal a wake-up.
const framesPerSecond = 20

// Run shows the interface until the user quits or ctx ends.
func Run(ctx context.Context, config Config) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m, err := newModel(ctx, config)
	if err != nil {
		return profiler.BadInput(err)
	}
	defer m.stopWatching()
	_, err = tea.NewProgram(m, tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(framesPerSecond)).Run()
	return err
}
