package cli

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v3/process"
)

// runningBatch is a long batch in a process of its own, which has printed its first line.
type runningBatch struct {
	*exec.Cmd
	pipe    io.Closer
	stdout  *bufio.Reader
	stderr  bytes.Buffer
	workers []*process.Process
}

const longBatch = 300

func startBatch(t *testing.T, binary string, args ...string) *runningBatch {
	t.Helper()
	b := &runningBatch{Cmd: exec.Command(binary, append([]string{"batch", "-", "--json", "--check-only"}, args...)...)}
	b.Stdin, b.Stderr = strings.NewReader(strings.Repeat("reorder 8\n", longBatch)), &b.stderr
	pipe, err := b.StdoutPipe()
	if err != nil || b.Start() != nil {
		t.Fatal("cannot start", binary)
	}
	// The pipe holds far fewer lines than the batch has, so it cannot finish while nothing reads.
	b.pipe, b.stdout = pipe, bufio.NewReader(pipe)
	if _, err := b.stdout.ReadString('\n'); err != nil {
		t.Fatal(err, b.stderr.String())
	}
	all, _ := process.Processes()
	for _, p := range all {
		if parent, _ := p.Ppid(); int(parent) == b.Process.Pid {
			b.workers = append(b.workers, p)
		}
	}
	return b
}

func (b *runningBatch) requireNoWorkerLeft(t *testing.T) {
	t.Helper()
	if len(b.workers) == 0 {
		t.Error("no worker was seen")
	}
	for _, worker := range b.workers {
		eventually(t, "the worker to end", func() (bool, string) {
			status, err := worker.Status()
			return err != nil || status[0] == process.Zombie, strings.Join(status, " ")
		})
	}
}

func recordedIn(t *testing.T, session string) int {
	t.Helper()
	stdout, _ := gputop(t, 0, "sessions show --json "+session)
	return len(lookUp(t, stdout, "runs").([]any))
}

func TestABatchThatIsCutShort(t *testing.T) {
	binary := buildBinary(t)
	t.Run("by Ctrl-C, and resumed", func(t *testing.T) {
		b := startBatch(t, binary, "--session", "interrupted")
		if err := b.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
		rest, _ := io.ReadAll(b.stdout)
		_ = b.Wait()
		printed := 1 + bytes.Count(rest, []byte("\n"))
		if kept := recordedIn(t, "interrupted"); b.ProcessState.ExitCode() != 130 || kept != printed || kept == longBatch {
			t.Fatalf("%s, %d printed, %d recorded", b.ProcessState, printed, kept)
		}
		requireAll(t, b.stderr.String(), "session interrupted", "--resume")
		b.requireNoWorkerLeft(t)

		again := workloadFile(t, strings.Repeat("reorder 8\n", printed+2))
		stdout, _ := gputop(t, 0, "batch --json --check-only --session interrupted --resume "+again)
		if strings.Count(stdout, `"resumed":true`) != printed || recordedIn(t, "interrupted") != printed+2 {
			t.Errorf("after %d runs, resuming gave %v", printed, eachLine(t, stdout, "resumed"))
		}
	})
	t.Run("by a reader that leaves", func(t *testing.T) {
		b := startBatch(t, binary, "--session", "headed")
		_ = b.pipe.Close()
		_ = b.Wait()
		if b.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGPIPE || b.stderr.Len() > 0 || recordedIn(t, "headed") == longBatch {
			t.Errorf("%s: %s", b.ProcessState, &b.stderr)
		}
		b.requireNoWorkerLeft(t)
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestOutputThatCannotBeWrittenExits1(t *testing.T) {
	path := workloadFile(t, "reorder 8")
	for _, line := range []string{"run reorder 8 --check-only", "run reorder 8,16 --check-only", "batch --list " + path, "batch --json --check-only " + path} {
		var stderr bytes.Buffer
		if code := Main(strings.Fields(line), fullDisk{}, &stderr); code != 1 || !strings.Contains(stderr.String(), "no space left") {
			t.Errorf("%s: exit %d, %s", line, code, &stderr)
		}
	}
}
