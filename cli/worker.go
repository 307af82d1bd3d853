package cli

import (
	"os/signal"

	"gputop/profiler/worker"
)

type workerCommand struct{}

func (*workerCommand) Help() string {
	return "Example, as gputop starts it: srun --gres=gpu:1 gputop worker"
}

func (*workerCommand) Run() error {
	// A worker has nothing to save, so a scheduler's signal may end it at once.
	signal.Reset(endingSignals...)
	return worker.Serve()
}
