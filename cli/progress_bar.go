package cli

import (
	"fmt"
	"strings"
	"time"
)

// progressBar counts the problems of a series, and expects the rest to take as long as those that ran.
type progressBar struct {
	total, done, ran int
	started, latest  time.Time
}

func newProgressBar(total int) progressBar {
	return progressBar{total: total, started: time.Now(), latest: time.Now()}
}

// advance is told whether the problem took any time, which one that was skipped or resumed did not.
func (b *progressBar) advance(ran bool) {
	b.done, b.latest = b.done+1, time.Now()
	if ran {
		b.ran++
	}
}

func (b *progressBar) line(activity string) string {
	const width = 16
	filled := width * b.done / b.total
	line := fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat("-", width-filled), b.done, b.total)
	if b.ran > 0 {
		each := b.latest.Sub(b.started) / time.Duration(b.ran)
		left := each*time.Duration(b.total-b.done) - min(each, time.Since(b.latest))
		line += fmt.Sprintf(", %s left", max(left.Round(time.Second), time.Second))
	}
	return line + "  " + activity
}
