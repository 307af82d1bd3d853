package engine

import (
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/shirou/gopsutil/v3/cpu"

	"gputop/device"
	"gputop/device/telemetry"
)

const (
	readingEvery = 150 * time.Millisecond
	// Others may take this share of a CPU device before its times are in doubt.
	tolerableLoad = 0.15
	// A clock at this share of its full rate is not worth a warning.
	tolerableClock = 0.97
)

// conditions are what went on around a measurement.
type conditions struct {
	readings []device.Readings
	// fullMHz is the clock that the device states.
	fullMHz float64
	// othersShare is how much of the host's processors other programs took.
	othersShare float64
}

// watchConditions runs until stop, which gives the warnings.
func watchConditions(info device.Info) (stop func() []string) {
	if info.Type == device.CPU {
		began := readProcessorTimes()
		return func() []string {
			return conditions{othersShare: readProcessorTimes().othersShareSince(began)}.warnings()
		}
	}
	// A reading can be slow, and stop does not wait for one.
	var mutex sync.Mutex
	var readings []device.Readings
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(readingEvery); ; {
			reading := telemetry.Read(info.PCIAddress)
			mutex.Lock()
			readings = append(readings, reading)
			mutex.Unlock()
			select {
			case <-ticks:
			case <-stopped:
				return
			}
		}
	}()
	return func() []string {
		close(stopped)
		mutex.Lock()
		defer mutex.Unlock()
		return conditions{readings: readings, fullMHz: float64(info.ClockMHz)}.warnings()
	}
}

// warnings leave out the readings themselves, so that a batch can merge those that repeat.
func (c conditions) warnings() (warnings []string) {
	var others int
	var throttle string
	for _, reading := range c.readings {
		if reading.OtherProcesses != nil {
			others = max(others, int(*reading.OtherProcesses)-1) // One is this worker.
		}
		slowed := reading.ClockMHz == nil || *reading.ClockMHz < tolerableClock*c.fullMHz
		if slowed && reading.Throttle != "" && reading.Throttle != "none" {
			throttle = reading.Throttle
		}
	}
	if throttle != "" {
		warnings = append(warnings, "the device was throttled during timing ("+throttle+"), so a short burst would run faster")
	}
	if others > 0 {
		warnings = append(warnings, english.Plural(others, "other process", "other processes")+" had the device open during timing, and may have slowed it")
	}
	if c.othersShare > tolerableLoad {
		warnings = append(warnings, fmt.Sprintf("the host was busy: other programs took over %.0f%% of the processors that this device runs on", 100*tolerableLoad))
	}
	return warnings
}

// processorTimes are in seconds: of all cores, of those at work, and of this process.
type processorTimes struct{ all, busy, own float64 }

func readProcessorTimes() processorTimes {
	var usage syscall.Rusage
	times, err := cpu.Times(false)
	if err != nil || len(times) == 0 || syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return processorTimes{}
	}
	t := times[0]
	busy := t.User + t.Nice + t.System + t.Steal
	return processorTimes{busy + t.Idle + t.Iowait + t.Irq + t.Softirq, busy, time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()}
}

// othersShareSince is 0 for a span too short for the kernel's counts of hundredths.
func (t processorTimes) othersShareSince(began processorTimes) float64 {
	if t.all-began.all < 0.15*float64(runtime.NumCPU()) {
		return 0
	}
	return (t.busy - began.busy - (t.own - began.own)) / (t.all - began.all)
}
