// Gputop is a terminal profiler that compares a fused OpenCL kernel with the same work unfused.
package main

import (
	"os"

	"gputop/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
