package sessions

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gputop/device"
	"gputop/kernels/op"
	"gputop/profiler"
	"gputop/profiler/tune"
)

// tuningFile is for one plan, so that tuning the other never has to rewrite it.
type tuningFile struct {
	stamp
	Problem string `json:"problem"`
	Fusion  string `json:"fusion"`
	tune.Setting
	DefaultNS int64 `json:"default_ns"`
	TunedNS   int64 `json:"tuned_ns"`
}

func (s Store) tuningPath(info device.Info, problem, fusion string) string {
	return filepath.Join(s.deviceFolder(info), "tuning", fileKey(problem)+"."+fusion+".json")
}

// tuning gives a problem's stored settings by plan, and a warning for each that cannot be used.
// The device must have been probed.
func (s Store) tuning(info device.Info, problem *op.Problem) (settings map[string]tune.Setting, warnings []string) {
	settings = map[string]tune.Setting{}
	for _, fusion := range []string{profiler.Fused, profiler.Unfused} {
		var file tuningFile
		path := s.tuningPath(info, problem.String(), fusion)
		found, err := lookUp(path, &file)
		if found && (file.Variant == "" || file.Problem != problem.String()) {
			err = damaged(path, errors.New("it has no setting for this problem"))
		} else if found {
			if _, err = file.Plan(problem, info, fusion); err != nil {
				err = fmt.Errorf("it no longer fits the planner (%w), so run 'gputop tune' again", err)
			}
		}
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("the %s plan's stored tuning is ignored: %v", fusion, err))
		} else if found {
			settings[fusion] = file.Setting
		}
	}
	return settings, warnings
}

// saveTuning stores a plan's winner. Where the default proved as fast, it drops what was stored.
// A search that ended without either changes nothing.
func (s Store) saveTuning(info device.Info, problem string, plan tune.Outcome) error {
	if plan.Verdict != tune.Faster && plan.Verdict != tune.Default {
		return nil
	}
	path := s.tuningPath(info, problem, plan.Fusion)
	if err := checkReplaceable(path); err != nil {
		return err
	}
	if plan.Verdict == tune.Faster {
		return writeFile(path, tuningFile{s.stamp(info), problem, plan.Fusion, *plan.Best, plan.DefaultNS, plan.BestNS})
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
