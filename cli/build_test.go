package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// It stores past the end of x unless every argument arrives as typed.
const anyonesKernel = `#include "tile.h"
__kernel void scale(__global float *x, float by, __local int *shared, long n) {
  const size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
  x[by == 0.5f && n == -5000000000 && get_local_size(1) == 2 ? at : 64] = by * TILE * PASSED;
}
`

func kernelFile(t *testing.T) (command string) {
	t.Helper()
	folder, includes := t.TempDir(), t.TempDir()
	for path, text := range map[string]string{
		filepath.Join(folder, "scale.cl"): "\ufeff" + strings.ReplaceAll(anyonesKernel, "\n", "\r\n"),
		filepath.Join(includes, "tile.h"): "\n#define TILE 4\n",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return "build " + filepath.Join(folder, "scale.cl") + " --options '-DPASSED=2 -I " + includes + "'"
}

func TestBuildShowsMacrosAndDiagnostics(t *testing.T) {
	t.Parallel()
	build := kernelFile(t)
	stdout, _ := gputop(t, 0, build)
	requireAll(t, strings.Join(strings.Fields(stdout), " "), "options PASSED 2 file TILE 4", "scale(global float* x, float by, local int* shared, long n)", "built")
	stdout, _ = gputop(t, 1, build+" -D TILE=nothing")
	requireAll(t, stdout, "build_failed", "scale.cl:4: error: use of undeclared identifier 'nothing' (in macro TILE)")
}

func TestBuildTimesALaunch(t *testing.T) {
	t.Parallel()
	build := kernelFile(t) + " --time 50ms --kernel scale --global 8x8 --local 4,2"
	const args = " --arg f32:64 --arg f32=0.5 --arg local:16 --arg i64=-5000000000"
	stdout, _ := gputop(t, 0, build+args+" --json")
	if lookUp(t, stdout, "plans", 0, "fusion") != "unverified" || lookUp(t, stdout, "plans", 0, "median_ns").(float64) <= 0 {
		t.Error(stdout)
	}
	stdout, _ = gputop(t, 1, build+strings.Replace(args, "0.5", "1", 1))
	requireAll(t, stdout, "wrote outside the argument 1 buffer, starting 0 bytes past its end")

	for change, want := range map[[2]string]string{
		{"--kernel scale", "--kernel scal"}: `did you mean "scale"`,
		{"--kernel scale", ""}:              "need --kernel",
		{"8x8", "8"}:                        "the same number of dimensions",
		{"4,2", "3x2"}:                      "the work sizes are refused",
		{"--arg local:16", ""}:              "each of its 4 parameters, but got 3",
		{"f32:64", "i64=64"}:                "parameter 1 is global float* x: give a buffer",
		{"f32=0.5", "i32=1"}:                "give it as f32",
		{"f32:64", "f32:999999999999"}:      "the largest allocation",
		{"scale.cl", "absent.cl"}:           "absent.cl",
	} {
		_, stderr := gputop(t, 2, strings.Replace(build+args, change[0], change[1], 1))
		requireAll(t, stderr, want)
	}
}

func TestPeaksAreKeptForLaterRuns(t *testing.T) {
	t.Setenv("GPUTOP_HOME", t.TempDir())
	peaks, _ := gputop(t, 0, "peaks --json")
	if strings.Contains(peaks, "could not be measured") {
		t.Error(peaks)
	}
	requireAll(t, peaks, `"type":"f32","unit":"fma"`, `"type":"i32","unit":"mad"`)
	run, _ := gputop(t, 0, "run reorder 64 --time 20ms --json")
	for _, key := range []string{"bytes_per_s", "cache_bytes_per_s", "launch_ns"} {
		if measured := lookUp(t, peaks, key).(float64); measured <= 0 || lookUp(t, run, "peaks", key) != measured {
			t.Errorf("%s is %g, but the run has %v", key, measured, lookUp(t, run, "peaks", key))
		}
	}
}
