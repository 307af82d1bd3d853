package text

import (
	"fmt"
	"math"
)

// SignedDuration writes nanoseconds that may be negative, or a total past what Duration takes.
func SignedDuration(ns float64) string {
	switch {
	case ns < 0:
		return "-" + SignedDuration(-ns)
	case ns >= math.MaxInt64:
		return fmt.Sprintf("%.3g s", ns/1e9)
	}
	return Duration(int64(ns))
}
