package cli

import (
	"strings"
	"testing"
)

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"gputop doc": "doctor", "gputop --ho": "--host", "gputop run --check": "--check-only", "gputop sessions di": "diff",
		"gputop run --preset i16-abs-b": "i16-abs-broken", "gputop completion z": "zsh",
	} {
		t.Setenv("COMP_LINE", line)
		if stdout, _ := gputop(t, 0, ""); stdout != want+"\n" {
			t.Errorf("%s is completed by %q", line, stdout)
		}
	}
}

func TestManPageHasEveryCommandAndOnlyItsOwnRequests(t *testing.T) {
	page, _ := gputop(t, 0, "man")
	requireAll(t, page, ".SS gputop sessions diff", `.B \-\-via=\(aqCOMMAND\(aq`, ".EX\ngputop doctor \\-\\-host")
	for line := range strings.Lines(page) {
		if request, _, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(line, ".") && len(request) > 3 {
			t.Errorf("help text has become a request: %s", line)
		}
	}
}
