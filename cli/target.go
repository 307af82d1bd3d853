package cli

import (
	"fmt"

	"gputop/internal/text"
	"gputop/internal/wording"
	"gputop/profiler"
)

type deviceFlag struct {
	Device string `placeholder:"N|NAME" help:"A number from 'gputop devices', or part of a name. The default is 0."`
}

// profile runs a request, with a progress line if a person is watching.
func (a *app) profile(flag deviceFlag, request profiler.Request) (profiler.Result, error) {
	devices, err := a.runner.Devices(a.ctx)
	if err != nil {
		return profiler.Result{}, err
	}
	info, err := profiler.FindDevice(devices, flag.Device)
	if err != nil {
		return profiler.Result{}, err
	}
	request.Device = info.Index
	if !isTerminal(a.stderr) {
		return a.runner.Run(a.ctx, request, nil)
	}
	shown := ""
	show := func(line string) {
		if line != shown {
			shown = line
			_, _ = fmt.Fprintf(a.stderr, "\r\x1b[K%.70s", text.Line(line)) // Progress is only a courtesy.
		}
	}
	defer show("")
	return a.runner.Run(a.ctx, request, func(p profiler.Progress) { show(wording.Progress(p)) })
}
