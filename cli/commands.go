package cli

import (
	"os/signal"

	"gputop/kernels"
	"gputop/profiler/report"
	"gputop/profiler/worker"
)

type deviceCommands struct {
	Devices devicesCommand `cmd:"" help:"List the OpenCL devices, GPUs first."`
	Doctor  doctorCommand  `cmd:"" help:"Say why a device is missing or unusable, and how to fix it."`
}

type presetsCommand struct{ jsonFlag }

func (*presetsCommand) Help() string {
	return "Example: gputop presets, then gputop run --preset residual-relu"
}

func (c *presetsCommand) Run(a *app) error {
	return a.print(c.jsonFlag, kernels.Presets(), report.Presets(kernels.Presets()))
}

type workerCommand struct{}

func (*workerCommand) Help() string {
	return "Example, as gputop starts it: srun --gres=gpu:1 gputop worker"
}

func (*workerCommand) Run() error {
	// A worker has nothing to save, so a scheduler's signal may end it at once.
	signal.Reset(endingSignals...)
	return worker.Serve()
}
