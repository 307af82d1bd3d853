package cli

import (
	"gputop/kernels"
	"gputop/profiler/report"
	"gputop/profiler/worker"
)

type deviceCommands struct {
	Devices devicesCommand `cmd:"" help:"List the OpenCL devices, GPUs first."`
}

type devicesCommand struct{ jsonFlag }

func (*devicesCommand) Help() string { return "Example: gputop devices --json" }

func (c *devicesCommand) Run(a *app) error {
	devices, err := a.runner.Devices(a.ctx)
	if err != nil {
		return err
	}
	return a.print(c.jsonFlag, devices, report.Devices(devices))
}

type presetsCommand struct{ jsonFlag }

func (*presetsCommand) Help() string {
	return "Example: gputop presets, then gputop run --preset residual-relu"
}

func (c *presetsCommand) Run(a *app) error {
	return a.print(c.jsonFlag, kernels.Presets(), report.Presets(kernels.Presets()))
}

type workerCommand struct{}

func (*workerCommand) Run() error { return worker.Serve() }
