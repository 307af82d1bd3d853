package sessions

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"gputop/profiler"
)

// Label is what a batch calls a run.
type Label struct {
	Name  string `json:"name,omitempty"`
	Count int64  `json:"count,omitempty"`
	// Item is the batch's own key for this piece of its work, by which it resumes.
	Item string `json:"item,omitempty"`
}

// Entry is the head of a run's file: enough to list and match runs without reading the rest.
type Entry struct {
	// ID is the file's name without .json.
	ID      string    `json:"id"`
	At      time.Time `json:"at"`
	Version string    `json:"version"`
	Label
	Problem string `json:"problem"`
	Device  string `json:"device"`
	// DeviceIndex and Host tell apart cards of one model.
	DeviceIndex int            `json:"device_index"`
	Host        string         `json:"host"`
	Cache       profiler.Cache `json:"cache"`
	// Setup is the same for runs that differ only by chance: same kernels, inputs, driver and gputop.
	Setup string    `json:"setup"`
	Plans []Outcome `json:"plans"`
}

// Outcome is a plan in brief.
type Outcome struct {
	Fusion string          `json:"fusion"`
	Status profiler.Status `json:"status"`
	// MedianNS is 0 for a plan that was not timed.
	MedianNS int64 `json:"median_ns,omitempty"`
}

// Plan is the fused or the unfused plan, with no status if the run had none.
func (e Entry) Plan(fusion string) Outcome {
	if at := slices.IndexFunc(e.Plans, func(o Outcome) bool { return o.Fusion == fusion }); at >= 0 {
		return e.Plans[at]
	}
	return Outcome{}
}

// OK reports whether every plan is.
func (e Entry) OK() bool {
	return !slices.ContainsFunc(e.Plans, func(o Outcome) bool { return o.Status != profiler.OK })
}

// Run is a recorded run. Its JSON is a result's, with two more keys.
type Run struct {
	Format int   `json:"format"`
	Record Entry `json:"record"`
	// Request has the overrides, the edited templates' text and the measuring flags.
	Request profiler.Request `json:"request"`
	profiler.Result

	// Stored is the file, with any keys that this version does not know.
	Stored json.RawMessage `json:"-"`
}

// Record adds a run to a session, which it makes if need be.
func (s Store) Record(session string, label Label, request profiler.Request, result profiler.Result) (Entry, error) {
	folder, err := s.folder(session)
	if err != nil {
		return Entry{}, err
	}
	now := time.Now()
	entry := Entry{
		// Names sort by time, and no two writers make the same one.
		ID: now.UTC().Format("20060102T150405.000000Z-") + rand.Text()[:8], At: now, Version: s.Version, Label: label,
		Problem: result.Problem, Device: result.Device.Name, DeviceIndex: result.Device.Index, Host: result.Host, Cache: result.Cache,
		Setup: fileKey(fmt.Sprint(request.Options, request.Tuned, request.Constants, slices.Sorted(maps.Keys(request.Tensors)), result.Device.Driver, s.Version)),
	}
	for _, plan := range result.Plans {
		outcome := Outcome{Fusion: plan.Fusion, Status: plan.Status}
		if plan.Timing != nil {
			outcome.MedianNS = plan.MedianNS
		}
		entry.Plans = append(entry.Plans, outcome)
	}
	request.Peaks = nil // The result has them.
	run := Run{Format: format, Record: entry, Request: request, Result: withoutAssembly(result)}
	return entry, writeFile(filepath.Join(folder, entry.ID+runSuffix), run)
}

// withoutAssembly drops what is large and follows from the rest.
func withoutAssembly(result profiler.Result) profiler.Result {
	result.Plans = slices.Clone(result.Plans)
	for i := range result.Plans {
		kernels := slices.Clone(result.Plans[i].Kernels)
		for j := range kernels {
			kernels[j].Assembly = ""
		}
		result.Plans[i].Kernels = kernels
	}
	return result
}

// Read opens one run of a session whole.
func (s Store) Read(session, id string) (run Run, err error) {
	folder, err := s.folder(session)
	if err != nil {
		return Run{}, err
	}
	path := filepath.Join(folder, filepath.Base(id)+runSuffix)
	if run.Stored, err = readFile(path, &run); err != nil {
		return Run{}, err
	}
	if len(run.Plans) == 0 || len(run.Record.Plans) == 0 {
		return Run{}, damaged(path, errors.New("it has no plans"))
	}
	run.Record.ID, run.Result.Format = id, run.Format
	return run, nil
}

// Runs reads a session's runs one at a time. Those that prove damaged join its Unreadable.
func (s Store) Runs(session *Session) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for _, entry := range session.Entries {
			if run, err := s.Read(session.Name, entry.ID); err != nil {
				session.Unreadable = append(session.Unreadable, err)
			} else if !yield(run) {
				return
			}
		}
	}
}
