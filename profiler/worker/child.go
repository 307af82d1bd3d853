package worker

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// child is a worker, or the launcher that leads to one.
type child struct {
	pid    int
	input  io.WriteCloser
	output *bufio.Reader
	// outputPipe is not exec's, which would close with the last lines unread.
	outputPipe *os.File
	// ended closes once exit is set.
	ended chan struct{}
	exit  error
}

func spawn(words []string, attributes *syscall.SysProcAttr, stderr io.Writer) (*child, error) {
	command := exec.Command(words[0], words[1:]...)
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }() // The child has its own copy.
	command.Stdout, command.Stderr, command.SysProcAttr = theirs, stderr, attributes
	// A compiler, or ssh's shared master, may hold standard error open for longer.
	command.WaitDelay = 200 * time.Millisecond
	input, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		_ = ours.Close()
		return nil, err
	}
	c := &child{pid: command.Process.Pid, input: input, output: bufio.NewReader(ours), outputPipe: ours, ended: make(chan struct{})}
	go func() {
		c.exit = command.Wait()
		close(c.ended)
	}()
	return c, nil
}

// leaves closes the child's input, which asks it to go, and reports whether it went in time.
func (c *child) leaves(within time.Duration) bool {
	_ = c.input.Close() // It may be closed already.
	select {
	case <-c.ended:
		return true
	case <-time.After(within):
		return false
	}
}

// release frees any reader that still waits.
func (c *child) release() { _ = c.outputPipe.Close() }

// howItEnded may be called once ended has closed.
func (c *child) howItEnded() string {
	if c.exit == nil {
		return "it exited"
	}
	return c.exit.Error()
}
