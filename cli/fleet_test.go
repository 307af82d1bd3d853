package cli

import (
	"bytes"
	"strings"
	"sync"
	"testing"
)

// firstWrite does something when a command prints its first line.
type firstWrite struct {
	bytes.Buffer
	once sync.Once
	do   func()
}

func (w *firstWrite) Write(data []byte) (int, error) {
	w.once.Do(w.do)
	return w.Buffer.Write(data)
}

func TestABatchOnTwoHostsResumesAfterACut(t *testing.T) {
	server := startSSHServer(t, "")
	line := "batch --json --check-only --session fleet --host one --host two " + workloadFile(t, strings.Repeat("reorder 8\n", 3))
	// Without its key, gputop cannot connect again by itself.
	stdout, stderr := firstWrite{do: func() {
		mustRun(t, "mv", server.folder+"/key", server.folder+"/hidden")
		server.cut()
	}}, new(bytes.Buffer)
	if code := Main(strings.Fields(line), &stdout, stderr); code != 1 {
		t.Fatalf("exit %d: %s", code, stderr)
	}
	requireLines(t, stdout.String(), "host", "one", "two", "one", "two")
	requireAll(t, stdout.String(), `"error":"`)
	requireAll(t, stderr.String(), "no device is left", "--resume")

	mustRun(t, "mv", server.folder+"/hidden", server.folder+"/key")
	resumed, _ := gputop(t, 0, line+" --resume")
	requireLines(t, resumed, "host", "one", "two", "one", "two", "one", "two")
	requireLines(t, resumed, "resumed", true, true, nil, nil, nil, nil)
}
