package cli

import (
	"io"
	"slices"
	"testing"
	"time"

	"gputop/profiler"
)

// BenchmarkRemoteTimes runs each problem here, through ssh and here again. The second local run
// shows the noise that the remote one should stay within.
func BenchmarkRemoteTimes(b *testing.B) {
	startSSHServer(b, "")
	a := &app{ctx: b.Context(), status: statusLine{to: io.Discard}}
	defer a.closeClients()
	var targets []target
	for _, hosts := range [][]string{nil, {"box"}, nil} {
		t, err := a.target(deviceFlag{hostFlags: hostFlags{Host: hosts}})
		if err != nil {
			b.Fatal(err)
		}
		targets = append(targets, t)
	}
	for _, problem := range []string{"gemm 256x256x256", "activation 4194304 --alg relu"} {
		b.Run(problem, func(b *testing.B) {
			request := profiler.Request{Problem: problem, Goal: profiler.GoalTime, Budget: 500 * time.Millisecond, NoPeaks: true}
			ratios := map[string][]float64{}
			for b.Loop() {
				var times []float64
				for _, t := range targets {
					result, err := a.profile(t, request)
					if err != nil || !result.OK() {
						b.Fatal(err, result.Plans)
					}
					times = append(times, float64(result.Plans[0].MedianNS))
				}
				ratios["remote/local"] = append(ratios["remote/local"], times[1]/times[0])
				ratios["local/local"] = append(ratios["local/local"], times[2]/times[0])
			}
			for name, all := range ratios {
				slices.Sort(all)
				b.ReportMetric(all[len(all)/2], name)
				b.ReportMetric(all[len(all)*3/4]-all[len(all)/4], name+"-IQR")
			}
		})
	}
}
