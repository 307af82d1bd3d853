package programs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"gputop/device"
	"gputop/profiler"
)

const fullLog = "<kernel>:1:1: warning: unused\nptxas info    : Used 12 registers"

// cachingDriver gives no log for a source that it has seen, as NVIDIA's does.
type cachingDriver struct {
	device.Queue
	mutex sync.Mutex
	seen  []string
	live  int
}

func (d *cachingDriver) Build(source, _ string) (device.Program, string, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.live++; slices.Contains(d.seen, source) {
		return 1, "", nil
	}
	d.seen = append(d.seen, source)
	return 1, fullLog, nil
}

func (d *cachingDriver) Release(any) { d.live-- }

func TestLogsSurviveTheDriversCache(t *testing.T) {
	driver, folder, source := &cachingDriver{}, t.TempDir(), Source{"kernel", "-cl-nv-verbose"}
	var cache *Cache
	expect := func(when string, want profiler.BuildCache, compiles int) {
		t.Helper()
		if b := cache.Build(source); b.Log != fullLog || b.Cache != want || len(driver.seen) != compiles {
			t.Errorf("%s: %+v after %d compiles", when, b, len(driver.seen))
		}
	}
	restart := func() { cache = NewCache(driver, device.Info{}, folder) }
	restart()
	expect("at first", profiler.BuildCompiled, 1)
	expect("in the same worker", profiler.BuildKept, 1)
	restart()
	expect("in a new worker", profiler.BuildDriverCache, 1)

	logs, _ := filepath.Glob(filepath.Join(folder, "*.json"))
	if err := os.WriteFile(logs[0], []byte(`{"key":`), 0o600); err != nil {
		t.Fatal(err)
	}
	restart()
	expect("with a damaged log", profiler.BuildCompiled, 2)
	restart()
	expect("after that", profiler.BuildDriverCache, 2)
	folder = logs[0]
	restart()
	expect("with nowhere to keep logs", profiler.BuildCompiled, 3)
}

func TestEveryBuildIsAnnouncedAndFewAreKept(t *testing.T) {
	driver := &cachingDriver{}
	cache := NewCache(driver, device.Info{}, "")
	var sources []Source
	for i := range 400 {
		sources = append(sources, Source{Text: fmt.Sprint(i % 200)})
	}
	announced := map[Source]bool{}
	built := cache.BuildAll(sources, func(running []Source) {
		for _, s := range running {
			announced[s] = true
		}
	})
	if len(built) != 200 || len(announced) != 200 || driver.live != 200 {
		t.Errorf("%d built, %d announced and %d alive", len(built), len(announced), driver.live)
	}
	if cache.Trim(); driver.live != keptPrograms {
		t.Errorf("%d programs are left", driver.live)
	}
}
