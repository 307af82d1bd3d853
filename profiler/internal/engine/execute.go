package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"gputop/kernels"
	"gputop/kernels/ref"
)

// pieceBytes is how much of a buffer other than the answer is on the host at once.
const pieceBytes = 4 << 20

// execute runs the very kernels that get timed, one at a time, and reads back each output.
func (r *run) execute(p *plan, inputs ref.Inputs) error {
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

// restoreInputs undoes the small integers, and whatever a kernel did to its inputs.
func (r *run) restoreInputs() error {
	for _, p := range r.healthy() {
		if err := r.setUp(p); err != nil {
			return err
		}
	}
	return nil
}

// setUp sends the real inputs, and runs the launches that are outside the time.
func (r *run) setUp(p *plan) error {
	err := r.prepare(p, r.inputs)
	for i, launch := range p.Launches {
		if launch.Setup && err == nil {
			err = r.launchAndWait(p, i)
		}
	}
	return err
}

func (r *run) launchOverPoison(p *plan, index int) error {
	launch := p.Launches[index]
	output := p.buffers[launch.Output.Name]
	var unwritten suspects
	for _, poison := range poisons {
		if err := errors.Join(r.queue.Fill(output.inner, 0, output.bytes, poison), r.queue.Finish()); err != nil {
			return err
		}
		if err := r.launchAndWait(p, index); err != nil {
			return err
		}
		r.announce(p, "reading "+launch.Name, r.hostDeadline())
		still, size := suspects{}, launch.Output.Type.Size()
		for offset := int64(0); offset < launch.Output.Bytes(); offset += pieceBytes {
			length := min(pieceBytes, launch.Output.Bytes()-offset)
			data := r.piece[:length]
			if launch.Output.Name == kernels.Result {
				data = r.answer[offset:][:length]
			}
			if err := r.queue.Read(output.inner, offset, data); err != nil {
				return err
			}
			still.add(offset/size, findPoisoned(data, size, poison), unwritten)
		}
		if unwritten = still; len(unwritten) == 0 {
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
