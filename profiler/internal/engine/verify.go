package engine

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"gputop/kernels"
	"gputop/kernels/op"
	"gputop/kernels/ref"
	"gputop/profiler"
)

// wrongAnswer ends one plan. Any other error ends the run.
type wrongAnswer string

func (w wrongAnswer) Error() string { return string(w) }

// judge runs a check, and fails the plan if that finds a wrong answer.
func (r *run) judge(p *plan, context string, check func(*plan) error) error {
	var wrong wrongAnswer
	if err := check(p); !errors.As(err, &wrong) {
		return err
	}
	p.outcome.Fail(profiler.Wrong, context+string(wrong))
	delete(r.result.Tensors, "dst."+p.outcome.Fusion)
	r.result.Speedup = nil
	return nil
}

func (r *run) verifyAll() error {
	for _, p := range r.healthy() {
		if err := r.judge(p, "", r.verify); err != nil {
			return err
		}
		if p.outcome.Status == profiler.OK && r.problem.Kind == op.GEMM && r.problem.Product.Accumulator != op.I32 {
			if err := r.judge(p, "on small integers, whose sums are exact: ", r.verifySmallIntegers); err != nil {
				return err
			}
		}
		r.share()
	}
	return nil
}

func (r *run) verify(p *plan) error {
	if err := r.execute(p, r.inputs); err != nil {
		return err
	}
	report := r.compare(p, r.inputs)
	checked := float64(report.Checked)
	p.outcome.Check = &profiler.Check{
		Outputs: r.problem.Dst.Shape.Elements(), Checked: report.Checked, Wrong: report.Wrong,
		TooWideShare: float64(report.TooWide) / checked, MaxError: report.MaxError, RelativeError: report.RelativeError(),
	}
	if err := verdict(report); err != nil {
		return err
	}
	r.warnOfWeakCheck(report)
	p.verified = crc32.ChecksumIEEE(r.answer())
	if r.request.Keep {
		r.keep("dst."+p.outcome.Fusion, slices.Clone(r.answer()))
	}
	return nil
}

func (r *run) verifySmallIntegers(p *plan) error {
	inputs := ref.SmallIntegers(r.problem, r.request.Seed, r.inputs)
	if err := r.execute(p, inputs); err != nil {
		return err
	}
	err := verdict(r.compare(p, inputs))
	p.outcome.Check.SmallIntegers = err == nil
	return err
}

// verifyAfterTiming checks what the timed launches left, for races that one run does not show.
func (r *run) verifyAfterTiming() error {
	for _, p := range r.healthy() {
		err := r.judge(p, "after timing: ", func(p *plan) error {
			r.announce(p, "checking again", r.hostDeadline())
			if err := errors.Join(r.checkGuards(p), r.queue.Read(p.buffers[kernels.Result].inner, 0, r.answer())); err != nil {
				return err
			}
			if crc32.ChecksumIEEE(r.answer()) == p.verified {
				return nil
			}
			if err := verdict(r.compare(p, r.inputs)); err != nil {
				return err
			}
			if p.outcome.Check.Checked < p.outcome.Check.Outputs {
				return wrongAnswer("the same inputs gave another answer, outside the checked samples")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// answer is the destination, once a plan's last output has been read back.
func (r *run) answer() []byte { return r.readback[:r.problem.Dst.Bytes()] }

func (r *run) compare(p *plan, inputs ref.Inputs) ref.Report {
	r.announce(p, "checking the answer", r.hostDeadline())
	options := ref.Options{Fused: p.outcome.Fusion != profiler.Unfused && r.request.Fusion != profiler.FusionOff, Seed: r.request.Seed, RandomFactors: r.randomFactors}
	return ref.Check(r.problem, inputs, ref.NewArray(r.problem.Dst, r.answer()), options)
}

func verdict(report ref.Report) error {
	if report.Wrong == 0 {
		return nil
	}
	return wrongAnswer(fmt.Sprintf("%d of %d checked outputs are wrong: %s", report.Wrong, report.Checked, report.FirstWrong))
}

func (r *run) warnOfWeakCheck(report ref.Report) {
	percent := func(count int64) int64 { return 100 * count / report.Checked }
	const mostly, fewestTelling = 75, 16
	if dull := report.Zero + report.Saturated + report.NaN; percent(dull) > mostly && (report.Checked >= fewestTelling || report.NaN > 0) {
		r.warn("most outputs say little about the kernel: %d%% are zero, %d%% saturated and %d%% NaN",
			percent(report.Zero), percent(report.Saturated), percent(report.NaN))
	}
	if percent(report.TooWide) > 100-mostly {
		r.warn("%d%% of the outputs have an error bound too wide to judge them by", percent(report.TooWide))
	}
}

// execute runs the very kernels that get timed, one at a time, and reads back each output.
func (r *run) execute(p *plan, inputs ref.Inputs) error {
	r.announce(p, "sending inputs", r.hostDeadline())
	if err := r.prepare(p, inputs); err != nil {
		return err
	}
	for i := range p.Launches {
		if err := r.launchOverPoison(p, i); err != nil {
			// A stray write explains a missing one, so it goes first.
			return cmp.Or(r.checkGuards(p), err)
		}
	}
	return r.checkGuards(p)
}

func (r *run) checkGuards(p *plan) error {
	broken, err := r.brokenGuard(p)
	if broken != "" {
		return wrongAnswer(broken)
	}
	return err
}

func (r *run) launchOverPoison(p *plan, index int) error {
	launch := p.Launches[index]
	output, data := p.buffers[launch.Output.Name], r.readback[:launch.Output.Bytes()]
	var unwritten elementSet
	for _, poison := range poisons {
		if err := errors.Join(r.queue.Fill(output.inner, 0, output.bytes, poison), r.queue.Finish()); err != nil {
			return err
		}
		if err := r.launchAndWait(p, index); err != nil {
			return err
		}
		r.announce(p, "reading "+launch.Name, r.hostDeadline())
		if err := r.queue.Read(output.inner, 0, data); err != nil {
			return err
		}
		unwritten = findPoisoned(data, launch.Output.Type.Size(), poison).intersect(unwritten)
		if count, _ := unwritten.countAndFirst(); count == 0 {
			return nil
		}
	}
	count, first := unwritten.countAndFirst()
	at, _ := launch.Output.Locate(first)
	return wrongAnswer(fmt.Sprintf("%s left %d of its %d outputs unwritten, the first at %s",
		launch.Name, count, launch.Output.Stored(), ref.Position(launch.Output.Shape, at)))
}

func (r *run) launchAndWait(p *plan, index int) error {
	const slow = 10 * time.Second
	r.announce(p, "running "+p.Launches[index].Name, r.launchDeadline())
	began := time.Now()
	if _, err := r.queue.Launch(p.bound[index], p.Launches[index].Grid, false); err != nil {
		return err
	}
	err := r.queue.Finish()
	if time.Since(began) > slow {
		r.warn("this device is slow for this problem: one launch takes over %s", slow)
	}
	return err
}
