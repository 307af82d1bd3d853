package report

import (
	"fmt"

	"gputop/internal/text"
	"gputop/internal/wording"
	"gputop/profiler"
)

// Run is the outcome of checking and timing.
func Run(result profiler.Result) string {
	var p page
	p.heading(result)
	for _, plan := range result.Plans {
		p.line("")
		p.planDetails(plan)
	}
	p.line("")
	rows := [][]string{{"plan", "status", "launches"}}
	for _, plan := range result.Plans {
		row := []string{plan.Fusion, string(plan.Status), wording.Launches(plan)}
		if t := plan.Timing; t != nil {
			rows[0] = append(rows[0][:3], "time", "95% interval", "throughput", "bandwidth", "error")
			row = append(row, text.Duration(t.MedianNS), text.Duration(t.IntervalNS[0])+" to "+text.Duration(t.IntervalNS[1]),
				wording.Throughput(result, plan), text.Bandwidth(t.BytesPerS), fmt.Sprintf("%.1e", plan.Check.RelativeError))
		}
		rows = append(rows, row)
	}
	p.table("", rows)
	if result.Speedup != nil {
		p.line("\n%s", wording.Speedup(*result.Speedup))
	}
	p.warnings(result)
	return p.String()
}

func (p *page) planDetails(plan profiler.Plan) {
	p.line("%s: %s", plan.Fusion, wording.Outcome(plan))
	rows := [][]string{{"kernel", "variant", "role"}}
	for _, kernel := range plan.Kernels {
		row := []string{kernel.Name, kernel.Variant, kernel.Role}
		if kernel.Setup {
			row[2] += ", run once and not timed"
		}
		if e := kernel.Events; e != nil {
			rows[0] = append(rows[0][:3], "queued>submit", "submit>start", "start>end")
			row = append(row, text.Duration(e.QueuedToSubmitNS), text.Duration(e.SubmitToStartNS), text.Duration(e.StartToEndNS))
		}
		rows = append(rows, row)
	}
	if len(plan.Kernels) > 0 {
		p.table("  ", rows)
	}
	for _, kernel := range plan.Kernels {
		p.diagnostics(kernel)
	}
}

// JIT is each kernel's macros, source and build log, and why its variant was chosen.
func JIT(result profiler.Result) string {
	var p page
	p.heading(result)
	for _, plan := range result.Plans {
		for i, kernel := range plan.Kernels {
			p.line("\n== %s %d/%d: %s (%s, %s) ==", plan.Fusion, i+1, len(plan.Kernels), kernel.Name, kernel.Variant, kernel.Role)
			p.kernelDetails(kernel)
		}
	}
	p.line("\nVariants of the main kernel")
	var rows [][]string
	for _, choice := range result.Plans[0].Selection {
		rows = append(rows, []string{choice.Variant, map[bool]string{true: "chosen", false: "passed over"}[choice.Chosen], choice.Reason})
	}
	p.table("  ", rows)
	p.line("")
	for _, plan := range result.Plans {
		p.line("%s: %s", plan.Fusion, wording.Outcome(plan))
	}
	p.warnings(result)
	return p.String()
}

func (p *page) kernelDetails(kernel profiler.Kernel) {
	p.line("\nMacros")
	var rows [][]string
	for _, m := range kernel.Macros {
		rows = append(rows, []string{m.Origin, m.Name, m.Value})
	}
	p.table("  ", rows)
	if kernel.Source != "" {
		p.line("\nSource")
		p.block("  ", kernel.Source)
	}
	p.line("\nBuild log (%s)", wording.Build(kernel))
	p.diagnostics(kernel)
	p.block("  > ", kernel.BuildLog)
}
