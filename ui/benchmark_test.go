package ui

import (
	"os"
	"runtime"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/shirou/gopsutil/v3/process"

	"gputop/profiler"
)

func BenchmarkFrame200x50(b *testing.B) {
	m := pictured(b, 1, false)
	m.Update(tea.WindowSizeMsg{Width: 200, Height: 50})
	for b.Loop() {
		m.View()
	}
}

// drain runs a command, and all that follow from it, to the end.
func drain(m *model, cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	msg := cmd()
	batch, isBatch := msg.(tea.BatchMsg)
	if !isBatch {
		_, next := m.Update(msg)
		drain(m, next)
		return
	}
	// The last of a job's commands is the one that finishes it.
	drain(m, batch[len(batch)-1])
}

func childrenResident(b *testing.B) (bytes float64) {
	all, err := process.Processes()
	if err != nil {
		b.Fatal(err)
	}
	for _, p := range all {
		parent, _ := p.Ppid()
		if memory, err := p.MemoryInfo(); err == nil && int(parent) == os.Getpid() {
			bytes += float64(memory.RSS)
		}
	}
	return bytes
}

// BenchmarkMemoryOver1000Runs compares the interface's heap and the worker's resident memory
// after 1,000 real runs with those after 200, when the history is already full.
func BenchmarkMemoryOver1000Runs(b *testing.B) {
	for b.Loop() {
		m := realModel(b)
		info, err := m.config.Runner.Probe(b.Context(), 0)
		if err != nil {
			b.Fatal(err)
		}
		m.devices = append(m.devices, info)
		m.setup.Request = profiler.Request{Problem: "reorder 1024 --post abs", Budget: time.Millisecond}
		m.deviceOpened(0, info, nil)
		heapAfter := func(runs int) float64 {
			for m.runs < runs {
				before := m.runs
				if drain(m, m.runSetup()); m.runs == before {
					b.Fatal(m.notice.Text)
				}
				m.View()
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return float64(stats.HeapAlloc)
		}
		early := heapAfter(200)
		earlyWorker := childrenResident(b)
		b.ReportMetric(heapAfter(1000)/early, "heap-ratio")
		b.ReportMetric(childrenResident(b)/earlyWorker, "worker-ratio")
		b.ReportMetric(early/(1<<20), "heap-MiB")
		runtime.KeepAlive(m)
	}
}
