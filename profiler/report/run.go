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
			rows[0] = append(rows[0][:3], "time", "95% interval", "host-paced", "throughput", "bandwidth", "bound", "error")
			row = append(row, text.Duration(t.MedianNS), interval(t.IntervalNS), text.Duration(t.HostPacedNS),
				wording.Throughput(result, plan), text.Bandwidth(t.BytesPerS), wording.Bound(*t), fmt.Sprintf("%.1e", plan.Check.RelativeError))
		}
		rows = append(rows, row)
	}
	p.table("", rows)
	p.comparison(result)
	p.warnings(result)
	return p.String()
}

func (p *page) planDetails(plan profiler.Plan) {
	p.line("%s: %s", plan.Fusion, wording.Outcome(plan))
	if plan.Tuned {
		p.line("  with the settings that 'gputop tune' stored; --no-tuning ignores them")
	}
	rows := [][]string{{"kernel", "variant", "role", "build"}}
	for _, kernel := range plan.Kernels {
		row := []string{kernel.Name, kernel.Variant, kernel.Role, shortBuild(kernel)}
		if kernel.Setup {
			row[2] += ", run once and not timed"
		}
		if e := kernel.Events; e != nil {
			rows[0] = append(rows[0][:4], "queued>submit", "submit>start", "start>end")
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

func shortBuild(kernel profiler.Kernel) string {
	if kernel.BuildCache == profiler.BuildDriverCache || kernel.BuildCache == profiler.BuildKept {
		return "cached"
	}
	return text.Duration(kernel.BuildNS)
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
	if len(kernel.Macros) > 0 {
		p.line("\nMacros")
	}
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
