package cli

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"
)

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
