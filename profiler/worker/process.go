package worker

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"time"
)

// process is one running worker.
type process struct {
	command *exec.Cmd
	input   io.WriteCloser
	// replies closes when the worker's output ends.
	replies <-chan message
	stderr  lastWords
}

func start(command []string) (*process, error) {
	p := &process{command: exec.Command(command[0], command[1:]...)}
	p.command.Stderr = &p.stderr
	// In its own group the worker is spared the terminal's Ctrl-C, and can be killed along
	// with any compiler that its driver started.
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.command.WaitDelay = time.Second
	var err error
	if p.input, err = p.command.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.command.Start(); err != nil {
		return nil, fmt.Errorf("starting the worker: %w", err)
	}
	replies := make(chan message)
	p.replies = replies
	go func() {
		defer close(replies)
		for reader := bufio.NewReader(output); ; {
			m, err := receive(reader)
			if err != nil {
				return
			}
			replies <- m
		}
	}()
	return p, nil
}

// stop ends the worker, waiting up to grace for it to leave by itself, and says how it ended.
func (p *process) stop(grace time.Duration) string {
	// Each of these fails only if the worker has already gone.
	kill := func() { _ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL) }
	_ = p.input.Close()
	timer := time.AfterFunc(grace, kill)
	defer timer.Stop()

	ended := make(chan error, 1)
	go func() {
		for range p.replies {
			continue // Unread replies would block the reader.
		}
		ended <- p.command.Wait()
	}()
	select {
	case err := <-ended:
		if cause := p.stderr.cause(); cause != "" {
			return cause
		}
		if err != nil {
			return err.Error()
		}
		return "it exited"
	case <-time.After(grace + 5*time.Second):
		return "it is stuck in the driver"
	}
}

// lastWords watches the worker's standard error for the reason that it died.
type lastWords struct {
	mutex sync.Mutex
	line  string
}

var fatalLine = regexp.MustCompile(`(?m)^(SIG[A-Z]+: |panic: |fatal error: |LLVM ERROR|.*Assertion .* failed|.*(corrupt|invalid pointer)).{0,200}`)

func (l *lastWords) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.line == "" {
		l.line = string(fatalLine.Find(data))
	}
	return len(data), nil
}

func (l *lastWords) cause() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.line
}
