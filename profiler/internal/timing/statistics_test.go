package timing

import (
	"math/rand/v2"
	"testing"
)

func TestVerdicts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		ratio, noise float64
		count        int
		want         string
	}{
		{1.03, 0.01, 40, "faster"}, {0.97, 0.01, 40, "slower"}, {1, 0.01, 40, "same"}, {1, 0.5, 8, "unclear"}, {3, 0.01, 5, "unclear"},
	} {
		var fused, unfused []float64
		for i := range c.count {
			// Both plans slow down by a third over the run, as on a card that heats up.
			drift := 1e5 * (1 + float64(i)/float64(3*c.count))
			fused = append(fused, drift*(1+c.noise*(random.Float64()-0.5)))
			unfused = append(unfused, drift*c.ratio*(1+c.noise*(random.Float64()-0.5)))
		}
		if got := Compare(fused, unfused); got.Verdict != c.want || got.Interval[0] > got.Ratio || got.Interval[1] < got.Ratio {
			t.Errorf("%+v gives %+v", c, *got)
		}
	}
}
