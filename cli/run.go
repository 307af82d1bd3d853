package cli

import (
	"fmt"
	"os"

	"gputop/profiler"
	"gputop/profiler/report"
)

type problemCommands struct {
	Run     runCommand     `cmd:"" help:"Build, verify and time a problem, fused and unfused."`
	JIT     jitCommand     `cmd:"" help:"Show a problem's macros, source and build log. Launches nothing."`
	Presets presetsCommand `cmd:"" help:"List the ready problems."`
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
