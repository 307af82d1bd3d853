package cli

import (
	"gputop/device"
	"gputop/kernels/op"
	"gputop/profiler"
)

// batchHead starts every line of batch --json.
type batchHead struct {
	Name   string   `json:"name"`
	Count  int64    `json:"count"`
	Source string   `json:"source"`
	Notes  []string `json:"notes,omitempty"`
}

type ranLine struct {
	batchHead
	Resumed bool `json:"resumed,omitempty"`
	*profiler.Result
}

// resultlessLine is for a problem that is only listed, was skipped, or could not be run.
type resultlessLine struct {
	batchHead
	Problem  string       `json:"problem,omitempty"`
	DstShape op.Shape     `json:"dst_shape,omitempty"`
	Skipped  string       `json:"skipped,omitempty"`
	Error    string       `json:"error,omitempty"`
	Device   *device.Info `json:"device,omitempty"`
	Host     string       `json:"host,omitempty"`
}

// printLine does nothing without --json, where the table comes at the end.
func (c *batchCommand) printLine(a *app, o outcome, dstShape op.Shape) error {
	if !c.JSON {
		return nil
	}
	head := batchHead{o.Name, o.Count, o.Source, o.Notes}
	if o.Result != nil {
		return a.print(c.jsonFlag, ranLine{head, o.resumed, o.Result}, "")
	}
	line := resultlessLine{batchHead: head, DstShape: dstShape, Skipped: o.Skipped, Error: o.Failure}
	if o.Skipped == "" {
		line.Problem = o.Problem
	}
	if o.target != nil {
		line.Device, line.Host = &o.target.info, o.target.label
	}
	return a.print(c.jsonFlag, line, "")
}
