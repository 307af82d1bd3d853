// Package parallel spreads a loop over a tensor across the host's cores.
package parallel

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Ranges calls work on consecutive ranges of at most size that cover [0, total), and waits.
func Ranges(total, size int64, work func(from, to int64)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for from := int64(0); from < total; from += size {
		group.Go(func() error {
			work(from, min(from+size, total))
			return nil
		})
	}
	_ = group.Wait() // No task returns an error.
}
