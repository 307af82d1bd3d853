package cli

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"gputop/device"
	"gputop/kernels"
	"gputop/kernels/jit"
	"gputop/profiler"
	"gputop/profiler/workload"
)

// Sessions hold these keys, so a later version must make the same ones to resume them.
func TestResumeKeysNeverChange(t *testing.T) {
	hash := func(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }
	jobs := []job{{Entry: workload.Entry{Name: "layer"}, request: profiler.Request{
		Problem: "gemm 8x8x8", Fusion: profiler.FusionBoth, Goal: profiler.GoalTime, Cache: profiler.CacheWarm, Seed: 1,
		Options: kernels.Options{Overrides: []jit.Macro{{Name: "K0", Value: "8", Origin: "override"}}},
	}}}
	keyJobs(jobs)
	work := hash(`["layer","gemm 8x8x8","both","time","warm",1,{"overrides":[{"name":"K0","value":"8","origin":"override"}]}]`)
	want := hash(`["` + hash(`["`+work+`",1]`) + `","",2,"card"]`)
	if got := jobs[0].itemOn(target{info: device.Info{Index: 2, Name: "card"}}); got != want {
		t.Errorf("the key is %s, want %s", got, want)
	}
}
