package cli

import (
	"gputop/device"
	"gputop/profiler"
	"gputop/profiler/report"
)

type measureCommands struct {
	Build buildCommand `cmd:"" help:"Build anyone's kernel file: macros, diagnostics, registers, and optionally a time."`
	Peaks peaksCommand `cmd:"" help:"Measure bandwidth, compute for each type and the launch floor, and keep them."`
}

type peaksCommand struct {
	deviceFlag
	jsonFlag
}

func (*peaksCommand) Help() string { return "Example: gputop peaks --device all" }

func (c *peaksCommand) Run(a *app) error {
	targets, err := a.targets(c.deviceFlag)
	if err != nil {
		return err
	}
	_, err = gather(a, targets, func(t target) ([]profiler.Result, error) {
		t.runner = recordFlags{}.recording(t.runner)
		result, err := a.profile(t, profiler.Request{Goal: profiler.GoalPeaks})
		if err != nil {
			return nil, err
		}
		return []profiler.Result{result}, a.print(c.jsonFlag, struct {
			Format int         `json:"format"`
			Device device.Info `json:"device"`
			Host   string      `json:"host,omitempty"`
			*profiler.Peaks
			Warnings []string `json:"warnings"`
		}{result.Format, result.Device, result.Host, result.Peaks, result.Warnings}, report.Peaks(result))
	})
	return err
}
