package engine

import (
	"fmt"
	"math"
	"time"

	"github.com/shirou/gopsutil/v3/mem"

	"gputop/device"
	"gputop/device/telemetry"
	"gputop/internal/text"
	"gputop/kernels/op"
	"gputop/profiler"
)

// checkLimits refuses a problem before anything large is allocated.
func (r *run) checkLimits() error {
	var onDevice, onHost, largestOutput int64
	fits := func(name string, bytes int64) error {
		onDevice += bytes + 2*guardBytes
		if bytes+2*r.guardSize() <= r.info.MaxAllocBytes {
			return nil
		}
		return profiler.BadInput(fmt.Errorf("%s: tensor %s needs %s of memory, and the largest allocation on %s is %s",
			r.problem, name, text.Bytes(bytes), r.info.Name, text.Bytes(r.info.MaxAllocBytes)))
	}
	for _, input := range r.problem.Inputs() {
		if err := fits(input.Name, input.Bytes()); err != nil {
			return err
		}
		onHost += input.Bytes()
	}
	for _, p := range r.healthy() {
		for name, bytes := range p.Outputs() {
			if err := fits(name, bytes); err != nil {
				return err
			}
			largestOutput = max(largestOutput, bytes)
		}
	}
	return r.checkTotals(onDevice, onHost+largestOutput)
}

func (r *run) checkTotals(onDevice, onHost int64) error {
	room, what := r.info.MemoryBytes, "the device has"
	if free, known := r.freeMemory(); known {
		room, what = min(room, free), "the device's free memory is"
	}
	host, err := mem.VirtualMemory()
	if err == nil && r.info.Type == device.CPU {
		// The other half holds the host's copies.
		room, what = int64(host.Available/2), "half the host's available memory is"
	}
	switch {
	case onDevice > room:
		return profiler.BadInput(fmt.Errorf("%s needs %s of memory, and %s %s", r.problem, text.Bytes(onDevice), what, text.Bytes(room)))
	case err == nil && onHost > int64(host.Available):
		return profiler.BadInput(fmt.Errorf("checking %s needs %s of host memory, and %s is available", r.problem, text.Bytes(onHost), text.Bytes(int64(host.Available))))
	}
	return nil
}

// freeMemory believes the sensors only if they agree with OpenCL on the device's size, which
// they do not for a partition of a card or for memory shared with the host.
func (r *run) freeMemory() (bytes int64, known bool) {
	gpu := telemetry.Read(r.info.PCIAddress)
	if gpu.UsedBytes == nil || gpu.TotalBytes == nil || math.Abs(*gpu.TotalBytes/float64(r.info.MemoryBytes)-1) > 0.1 {
		return 0, false
	}
	return int64(*gpu.TotalBytes - *gpu.UsedBytes), true
}

func seconds(count float64) time.Duration {
	return time.Duration(min(count, 1e6) * float64(time.Second))
}

func (r *run) buildDeadline() time.Duration {
	if r.request.Timeout > 0 {
		return r.request.Timeout
	}
	return 2 * time.Minute
}

// launchDeadline allows for the plainest kernel on a slow device, and for PoCL, which
// compiles again at the first launch.
func (r *run) launchDeadline() time.Duration {
	if r.request.Timeout > 0 {
		return r.request.Timeout
	}
	perUnit := 5e6
	if r.problem.Kind == op.GEMM {
		perUnit = 1e8
	}
	if r.info.Type != device.CPU {
		perUnit *= 4
	}
	outputs := float64(r.problem.Dst.Stored() * int64(len(r.problem.Post)))
	units := float64(max(1, r.info.ComputeUnits))
	return seconds(20 + r.problem.Operations()/perUnit/units + outputs/5e6/units)
}

// hostDeadline is for making, moving and checking data. It only has to catch a stuck driver.
func (r *run) hostDeadline() time.Duration {
	bytes := float64(r.problem.Dst.Bytes())
	for _, input := range r.problem.Inputs() {
		bytes += float64(input.Bytes())
	}
	return seconds(120 + 10*float64(len(r.problem.Post)) + bytes/5e6)
}
