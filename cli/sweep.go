package cli

import (
	"cmp"
	"errors"

	"gputop/kernels/op"
	"gputop/profiler"
	"gputop/profiler/report"
	"gputop/profiler/workload"
)

// sweep checks each problem that the flags stand for, and leaves the flags at the first.
func (f *problemFlags) sweep() (problems []*op.Problem, err error) {
	preset, err := f.preset()
	if err != nil {
		return nil, err
	}
	points, err := workload.Sweep(f.allWords(preset))
	if err != nil {
		return nil, err
	}
	for _, words := range points {
		problem, err := op.Parse(words)
		if err != nil {
			return nil, err
		}
		problems = append(problems, problem)
	}
	f.point = points[0]
	return problems, nil
}

// checkLargestFits refuses a sweep before any of it runs, if no device can hold its largest problem.
func (a *app) checkLargestFits(targets []target, request profiler.Request, problems []*op.Problem) (err error) {
	var most float64
	for _, problem := range problems {
		bytes := float64(problem.Dst.Bytes())
		for _, input := range problem.Inputs() {
			bytes += float64(input.Bytes())
		}
		if bytes > most {
			most, request.Problem = bytes, problem.String()
		}
	}
	request.Goal, request.Tensors = profiler.GoalFit, nil
	for _, t := range targets {
		// Any other fault is the run's to report.
		if _, err = a.profile(t, request); !errors.Is(err, profiler.ErrBadInput) {
			return nil
		}
	}
	return err
}

// runMany is run for a sweep or several devices. A size that only some of them can hold does not
// stop the rest, but it is still past a limit.
func (c *runCommand) runMany(a *app, targets []target, request profiler.Request, problems []*op.Problem) error {
	if err := a.checkLargestFits(targets, request, problems); err != nil {
		return err
	}
	s := newSeries(a, targets, c.recordFlags, len(problems))
	var tooLarge error
	s.emit = func(o outcome) error {
		if o.Skipped != "" {
			tooLarge = profiler.BadInput(errors.New(o.Skipped))
		}
		// The table has no room for a breakdown, so each run is then shown whole before it.
		if o.Result == nil || !c.JSON && !c.Breakdown {
			return nil
		}
		return a.print(c.jsonFlag, o.Result, report.Run(*o.Result)+"\n")
	}
	err := s.each(func(index int) (job, error) {
		request.Problem = problems[index].String()
		err := profiler.BadInput(readInputs(&request, problems[index], c.Input))
		return job{Entry: workload.Entry{Problem: request.Problem}, request: request}, err
	})
	if !c.JSON {
		err = errors.Join(err, a.print(c.jsonFlag, nil, report.Sweep(s.rows)))
	}
	return cmp.Or(err, tooLarge, s.failure())
}
