package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"gputop/device"
	"gputop/profiler"
)

// Diagnose checks the machine's OpenCL set-up, and tries a small kernel on each device.
func (c *Client) Diagnose(ctx context.Context) ([]device.Finding, error) {
	reply, err := c.exchange(ctx, message{Diagnose: true}, unheard)
	for i := 0; err == nil && i < len(reply.Devices); i++ {
		var finding device.Finding
		finding, err = c.tryDevice(ctx, reply.Devices[i])
		reply.Findings = append(reply.Findings, finding)
	}
	return reply.Findings, err
}

func (c *Client) tryDevice(ctx context.Context, info device.Info) (device.Finding, error) {
	result, err := c.Run(ctx, profiler.Request{
		Problem: "activation 65536 --alg relu", Device: info.Index, Goal: profiler.GoalTime, Seed: 1, Budget: 200 * time.Millisecond, NoPeaks: true,
	}, nil)
	finding := device.Finding{Status: device.Problem, Subject: fmt.Sprintf("device %d, %s", info.Index, info.Name), Device: &info.Index}
	const reinstall = "update or reinstall its driver, and look in dmesg for faults"
	switch {
	case ctx.Err() != nil || errors.Is(err, ErrDisconnected):
		return finding, err
	case errors.Is(err, profiler.ErrNoDevice) || errors.Is(err, profiler.ErrBadInput):
		finding.Detail, finding.Fix = err.Error(), "stop whatever holds the device or its memory, or choose another with --device"
	case err != nil:
		finding.Detail, finding.Fix = err.Error(), reinstall
	case result.Plans[0].Status == profiler.BuildFailed || strings.Contains(result.Plans[0].Reason, "unable to execute"):
		finding.Detail = "a small kernel does not build: " + result.Plans[0].Reason
		finding.Fix = "install the driver's compiler, headers and linker, put them on PATH, and check that its cache folder and TMPDIR can be written"
	case !result.OK():
		finding.Detail, finding.Fix = fmt.Sprintf("a small kernel ended as %s: %s", result.Plans[0].Status, result.Plans[0].Reason), reinstall
	case len(result.Warnings) > 0:
		finding.Status, finding.Detail = device.Warning, "a small kernel built and gave the right answer, but "+strings.Join(result.Warnings, "; ")
	default:
		finding.Status, finding.Detail = device.Fine, "a small kernel built, gave the right answer and was timed"
	}
	return finding, nil
}
