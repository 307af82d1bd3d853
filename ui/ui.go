package ui

import (
	"context"

	"gputop/profiler"
)

type Config struct {
	Runner profiler.Runner
	Device string
	Parse  func(string) (profiler.Request, error)
}

func Run(context.Context, Config) error { return nil }
