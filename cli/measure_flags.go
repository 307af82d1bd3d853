package cli

import (
	"fmt"
	"time"

	"gputop/kernels/op"
	"gputop/profiler"
)

// measureFlags is all of a request that is not the device's or the output's business.
type measureFlags struct {
	problemFlags
	Input     []string      `group:"Measuring" sep:"none" placeholder:"NAME=FILE.npy|NUMBER" help:"An input's values: a b c, src, src0 src1 cond, dst, post0 and so on. The rest are seeded."`
	Seed      uint64        `group:"Measuring" default:"1" help:"The seed for inputs and samples."`
	CheckOnly bool          `group:"Measuring" help:"Verify, and do not time."`
	Time      time.Duration `group:"Measuring" default:"2s" help:"The budget for all timing passes together."`
	Timeout   time.Duration `group:"Measuring" placeholder:"DURATION" help:"The deadline for any one build or launch. By default it grows with the problem."`
}

func (f *measureFlags) request() (profiler.Request, *op.Problem, error) {
	request, problem, err := f.problemFlags.request()
	switch {
	case err != nil:
		return request, nil, err
	case f.Time <= 0:
		return request, nil, fmt.Errorf("--time %s: the budget must be above zero", f.Time)
	case f.Timeout < 0 || f.Timeout > 1000*time.Hour:
		return request, nil, fmt.Errorf("--timeout %s: the deadline must be from 0 to 1000h", f.Timeout)
	}
	request.Seed, request.Budget, request.Timeout, request.Goal = f.Seed, f.Time, f.Timeout, profiler.GoalTime
	if f.CheckOnly {
		request.Goal = profiler.GoalCheck
	}
	return request, problem, readInputs(&request, problem, f.Input)
}

type measureCommands struct{}
