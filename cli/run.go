package cli

import (
	"fmt"
	"os"
	"time"

	"gputop/internal/text"
	"gputop/internal/wording"
	"gputop/kernels/op"
	"gputop/profiler"
	"gputop/profiler/report"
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

type runCommand struct {
	measureFlags
	deviceFlag
	jsonFlag
	Save string `group:"Measuring" placeholder:"DIR" help:"Write the inputs and the verified outputs here, as .npy files."`
}

func (*runCommand) Help() string {
	return `Examples:

	gputop run gemm 8192x4096x1024 --dt f16 --trans nt --post bias,gelu_tanh,add
	gputop run gemm 128x256x64 --dt u8:i8:i8 --zero-points 128:1 --post bias:i32,quantize_down:0:3:12
	gputop run binary 8x64x56x56 1x64x1x1 --alg add --layout aBcd16b:abcd:aBcd16b --post relu,sum
	gputop run reorder 1x3x4x5 --dt i16:f32 --post abs`
}

func (c *runCommand) Run(a *app) error {
	request, problem, err := c.request()
	if err != nil {
		return profiler.BadInput(err)
	}
	if request.Keep = c.Save != ""; request.Keep {
		if err := os.MkdirAll(c.Save, 0o777); err != nil {
			return fmt.Errorf("--save: %w", err)
		}
	}
	result, err := a.profile(c.deviceFlag, request)
	if err != nil {
		return err
	}
	if err := a.print(c.jsonFlag, result, report.Run(result)); err != nil {
		return err
	}
	if request.Keep {
		if err := saveTensors(c.Save, problem, result); err != nil {
			return fmt.Errorf("--save: %w", err)
		}
	}
	return failureOf(result)
}

func failureOf(result profiler.Result) error {
	if !result.OK() {
		return errPlanFailed
	}
	return nil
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
