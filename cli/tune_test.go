package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"gputop/kernels"
	"gputop/kernels/op"
)

// With a template that no kernel can pass, nothing wins, whatever the host is doing.
func TestTuneVerifiesEachCandidate(t *testing.T) {
	t.Setenv("GPUTOP_HOME", t.TempDir())
	folder := t.TempDir()
	mustWrite(t, filepath.Join(folder, "reorder.cl"), "#error no kernel\n")
	stdout, stderr := gputop(t, 1, "tune reorder 64 --json --time 10m --kernel-dir "+folder)
	requireAll(t, stderr, "left, 0 tried")
	trials := lookUp(t, stdout, "plans", 0, "trials").([]any)
	if lookUp(t, stdout, "plans", 0, "verdict") != "failed" || len(trials) == 0 || len(trials) > len(kernels.Variants(op.Reorder)) {
		t.Error(stdout)
	}
	requireAll(t, stdout, `"status":"build_failed"`)
}

func TestTuneRefusesWhatItCannotSearch(t *testing.T) {
	for flags, want := range map[string]string{"--time 0s": "--time", "-D X=y": "whole number", "-D X=1": "no tunable X", "--device all": "one device"} {
		if _, stderr := gputop(t, 2, "tune reorder 64 "+flags); !strings.Contains(stderr, want) {
			t.Errorf("%s: %s", flags, stderr)
		}
	}
}
