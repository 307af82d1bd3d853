package report

import (
	"gputop/internal/text"
	"gputop/internal/wording"
	"gputop/profiler"
)

// KernelFile is the outcome of building, and perhaps timing, anyone's file.
func KernelFile(result profiler.Result) string {
	var p page
	p.heading(result)
	plan := result.Plans[0]
	p.kernelDetails(plan.Kernels[0])
	if entries := plan.Kernels[0].Entries; len(entries) > 0 {
		p.line("\nKernels")
		for _, entry := range entries {
			p.line("  %s", entry.Entry)
			if entry.Resources != nil {
				p.line("    %s", wording.Resources(*entry.Resources))
			}
		}
		if entries[0].Resources == nil {
			p.line("  This driver does not report registers or spills.")
		}
	}
	p.line("\n%s", wording.Outcome(plan))
	if t := plan.Timing; t != nil {
		p.line("%s: %s unverified (%s), %s host-paced", plan.Kernels[0].Name, text.Duration(t.MedianNS), interval(t.IntervalNS), text.Duration(t.HostPacedNS))
	}
	p.warnings(result)
	return p.String()
}
