package wording

import (
	"fmt"

	"gputop/internal/text"
	"gputop/profiler"
)

// Total is the time of a batch's problems in nanoseconds, each multiplied by its count.
type Total struct {
	Fused, Unfused float64
	// unclear counts the problems whose samples do not bear out their difference.
	unclear int
}

// Add takes one problem's weighted times, and its speed-up if it has one.
func (t *Total) Add(fused, unfused float64, speedup *profiler.Speedup) {
	t.Fused, t.Unfused = t.Fused+fused, t.Unfused+unfused
	if speedup != nil && speedup.Verdict == "unclear" {
		t.unclear++
	}
}

// Saved says what fusion saves in all.
func (t Total) Saved() string {
	return fmt.Sprintf("%s saved (%.2fx)", text.SignedDuration(t.Unfused-t.Fused), t.Unfused/t.Fused)
}

// Doubt qualifies Saved, or is empty.
func (t Total) Doubt() string {
	return text.If(t.unclear > 0, fmt.Sprintf(", with %d unclear", t.unclear))
}
