package cli

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/shirou/gopsutil/v3/process"
)

func eventually(t *testing.T, what string, check func() (bool, string)) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		done, state := check()
		if done {
			return
		}
		if time.Since(began) > 2*time.Minute {
			t.Fatalf("waited in vain for %s:\n%s", what, state)
		}
	}
}

func buildBinary(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "gputop")
	if output, err := exec.Command("go", "build", "-o", binary, "..").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
}

func TestAJourneyInTmux(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "tmux")
	tmux := func(args ...string) string {
		output, err := exec.Command("tmux", append([]string{"-S", socket, "-f", os.DevNull}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("tmux %v: %v: %s", args, err, output)
		}
		return string(output)
	}
	sees := func(part string) {
		eventually(t, part, func() (bool, string) {
			screen := tmux("capture-pane", "-p")
			return strings.Contains(screen, part), screen
		})
	}
	tmux("new-session", "-d", "-x", "80", "-y", "24", "env", "LC_ALL=C", "NO_COLOR=1", "GPUTOP_HOME="+t.TempDir(), buildBinary(t))
	t.Cleanup(func() { _ = exec.Command("tmux", "-S", socket, "kill-server").Run() })
	tmux("set-option", "-s", "set-clipboard", "on")
	sees("+ HAS_FUSED_OPS")
	const command = "gputop run activation 999 --alg relu --post tanh -D 'ACTIVATION(x)=max(x, 0.0f)' --input src=2 --time 200ms"
	tmux("send-keys", ":", "C-u", command, "Enter")
	sees("run 1: + verified, speed-up")
	tmux("send-keys", "y", "Tab", "Tab")
	sees("[Throughput]")
	if copied := tmux("show-buffer"); copied != command {
		t.Errorf("the clipboard holds %q", copied)
	}
	if screen := tmux("capture-pane", "-p", "-e"); strings.ContainsFunc(screen, func(r rune) bool { return r > '~' }) || strings.Contains(screen, "[38;") {
		t.Errorf("there should be only ASCII, and no colour:\n%q", screen)
	}

	pid, _ := strconv.Atoi(strings.TrimSpace(tmux("display-message", "-p", "#{pane_pid}")))
	family := familyOf(t, pid)
	if len(family) != 3 {
		t.Fatalf("gputop should have two workers, but the family is %v", family)
	}
	tmux("kill-server")
	for _, member := range family {
		eventually(t, "every process to end after the hang-up", func() (bool, string) {
			status, err := member.Status()
			return err != nil || status[0] == process.Zombie, member.String()
		})
	}
}

// familyOf is a process and its children.
func familyOf(t testing.TB, pid int) (family []*process.Process) {
	t.Helper()
	all, err := process.Processes()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range all {
		if parent, _ := p.Ppid(); int(p.Pid) == pid || int(parent) == pid {
			family = append(family, p)
		}
	}
	return family
}

// onSilentTerminal starts a program on a terminal that answers no query, and waits for some text.
func onSilentTerminal(b *testing.B, firstText string, command ...string) (pid int, terminal *os.File, stop func()) {
	b.Helper()
	program := exec.Command(command[0], command[1:]...)
	program.Env = append(os.Environ(), "TERM=xterm-256color", "LANG=C.UTF-8")
	terminal, err := pty.StartWithSize(program, &pty.Winsize{Cols: 200, Rows: 50})
	if err != nil {
		b.Fatal(err)
	}
	var seen bytes.Buffer
	for chunk := make([]byte, 1<<16); !strings.Contains(seen.String(), firstText); {
		count, err := terminal.Read(chunk)
		if seen.Write(chunk[:count]); err != nil {
			b.Fatalf("%v after %q", err, &seen)
		}
	}
	return program.Process.Pid, terminal, func() {
		_ = program.Process.Kill()
		_ = program.Wait()
		_ = terminal.Close()
	}
}

// The peer is top, refreshing as often as gputop's sensors do.
func againstTop(b *testing.B, measure func(b *testing.B, firstText string, command ...string)) {
	binary := buildBinary(b)
	b.Run("gputop", func(b *testing.B) { measure(b, "Throughput", binary) })
	b.Run("top", func(b *testing.B) { measure(b, "COMMAND", "top", "-d", "1") })
}

func BenchmarkFirstFrame(b *testing.B) {
	againstTop(b, func(b *testing.B, firstText string, command ...string) {
		for b.Loop() {
			_, _, stop := onSilentTerminal(b, firstText, command...)
			b.StopTimer()
			stop()
			b.StartTimer()
		}
	})
}

// BenchmarkIdle counts the workers' time too.
func BenchmarkIdle(b *testing.B) {
	const settle, span = 5 * time.Second, 20 * time.Second
	againstTop(b, func(b *testing.B, firstText string, command ...string) {
		for b.Loop() {
			pid, terminal, stop := onSilentTerminal(b, firstText, command...)
			var output countingWriter
			go func() { _, _ = io.Copy(&output, terminal) }()
			used := func(wait time.Duration) (seconds, bytes float64) {
				time.Sleep(wait)
				for _, member := range familyOf(b, pid) {
					if times, err := member.Times(); err == nil {
						seconds += times.User + times.System
					}
				}
				return seconds, float64(output.Load())
			}
			secondsBefore, bytesBefore := used(settle)
			seconds, bytes := used(span)
			b.ReportMetric(100*(seconds-secondsBefore)/span.Seconds(), "%core")
			b.ReportMetric((bytes-bytesBefore)/span.Seconds(), "bytes/s")
			stop()
		}
	})
}

type countingWriter struct{ atomic.Int64 }

func (w *countingWriter) Write(data []byte) (int, error) {
	w.Add(int64(len(data)))
	return len(data), nil
}
