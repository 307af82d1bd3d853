package sessions

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The folder was written on PoCL by the first version. It is never edited or written again.
var firstVersion = Store{Home: "testdata/format1"}

// lost lists what a file has and a record lacks, or has otherwise.
func lost(at string, file, record any) (paths []string) {
	switch file := file.(type) {
	case map[string]any:
		kept, _ := record.(map[string]any)
		for key, value := range file {
			paths = append(paths, lost(at+"."+key, value, kept[key])...)
		}
	case []any:
		kept, _ := record.([]any)
		if len(kept) != len(file) {
			return []string{at}
		}
		for i, value := range file {
			paths = append(paths, lost(fmt.Sprintf("%s[%d]", at, i), value, kept[i])...)
		}
	default:
		if file != record {
			return []string{at}
		}
	}
	return paths
}

func requireWhole(t *testing.T, stored []byte, record any) {
	t.Helper()
	var file, read any
	again, err := json.Marshal(record)
	if err != nil || json.Unmarshal(stored, &file) != nil || json.Unmarshal(again, &read) != nil {
		t.Fatalf("%v in %s", err, stored)
	}
	if paths := lost("", file, read); len(paths) > 0 {
		t.Errorf("this version loses %v", paths)
	}
}

func firstRuns(t *testing.T) []Run {
	t.Helper()
	session, err := firstVersion.Open("first")
	runs := slices.Collect(firstVersion.Runs(t.Context(), &session))
	if err != nil || len(runs) != 3 {
		t.Fatalf("%d runs, %v, %v", len(runs), err, session.Unreadable)
	}
	return runs
}

func TestTheFirstVersionsSessionOpensWhole(t *testing.T) {
	runs := firstRuns(t)
	for _, run := range runs {
		requireWhole(t, run.Stored, run)
	}
	tuned, batched, broken := runs[0], runs[1], runs[2]
	got := fmt.Sprintln(tuned.Plans[0].Tuned, len(tuned.Breakdown.Steps), batched.Record.Name, batched.Record.Count, batched.Cache,
		broken.Seed, broken.Plans[0].Status, broken.InputFiles, broken.Request.Options.Templates["reorder.cl"][:15])
	if want := "true 2 projection 12 cold 7 build_failed [post0] #warning edited\n"; got != want {
		t.Errorf("got %s", got)
	}
	if diff, err := firstVersion.Diff("first", "first"); err != nil || diff.Matched != 3 || diff.Problems[0].Plans[0].Verdict != WithinNoise {
		t.Errorf("got %v, %v", diff, err)
	}
}

func TestTheFirstVersionsTuningAndPeaksOpenWhole(t *testing.T) {
	run := firstRuns(t)[0]
	for path, record := range map[string]any{
		firstVersion.tuningPath(run.Device, run.Problem, "fused"): new(tuningFile), firstVersion.peaksPath(run.Device): new(peaksFile),
	} {
		stored, err := readFile(path, record)
		if err != nil {
			t.Fatal(err)
		}
		requireWhole(t, stored, record)
	}
	// A later planner may retire these tunables, but must then say so.
	request, warnings := Runner{Store: firstVersion}.Tuned(run.Request, run.Device)
	if fmt.Sprint(request.Tuned) != fmt.Sprint(run.Request.Tuned) && !strings.Contains(strings.Join(warnings, ""), "no longer fits") {
		t.Errorf("got %v and %q", request.Tuned, warnings)
	}
}
