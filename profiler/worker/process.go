package worker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

// process is one running worker on this machine.
type process struct {
	*child
	// replies closes when the worker's output ends, for the reason in readErr.
	replies chan message
	readErr error
	stderr  lastWords
}

func start(command []string) (p *process, err error) {
	p = &process{replies: make(chan message)}
	// In its own group the worker is spared the terminal's Ctrl-C, and can be killed along
	// with any compiler that its driver started.
	if p.child, err = spawn(command, &syscall.SysProcAttr{Setpgid: true}, &p.stderr); err != nil {
		return nil, fmt.Errorf("starting the worker: %w", err)
	}
	go func() {
		defer close(p.replies)
		p.readErr = p.read()
	}()
	return p, nil
}

func (p *process) read() error {
	if _, err := awaitHello(p.output, func(string) {}); err != nil {
		return err
	}
	for {
		m, err := receive(p.output, anyTensor)
		if err != nil {
			return err
		}
		p.replies <- m
	}
}

// stop ends the worker, waiting up to grace for it to leave by itself, and says how it ended.
func (p *process) stop(grace time.Duration) string {
	p.leaves(grace)
	_ = syscall.Kill(-p.pid, syscall.SIGKILL) // This fails only if the whole group has gone.
	gone := p.leaves(5 * time.Second)
	p.release()
	for range p.replies {
		continue // Unread replies would block the reader.
	}
	switch {
	case !gone:
		return "it is stuck in the driver"
	case !isEnd(p.readErr):
		return p.readErr.Error()
	}
	return cmp.Or(p.stderr.cause(), p.howItEnded())
}

// isEnd tells a stream that ended from one that made no sense.
func isEnd(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, os.ErrClosed) || errors.Is(err, syscall.EPIPE)
}
