package worker

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gputop/profiler"
)

func TestMain(m *testing.M) {
	switch {
	case slices.Equal(os.Args[1:], []string{"worker"}):
		if Serve() != nil {
			os.Exit(1)
		}
	case len(os.Args) == 4 && os.Args[1] == "mortal":
		serveUntil(os.Args[2], os.Args[3])
	default:
		m.Run()
	}
}

func stepOf(p profiler.Progress) string { return p.Plan + "/" + p.Phase }

// serveUntil stands in front of a worker, and kills both as soon as it has announced a step. It
// does so only while the fuse file is there, and removes that.
func serveUntil(step, fuse string) {
	worker, err := spawn([]string{os.Args[0], "worker"}, nil, os.Stderr)
	if err != nil {
		panic(err)
	}
	go func() {
		_, _ = bufio.NewReader(os.Stdin).WriteTo(worker.input)
		_ = worker.input.Close()
	}()
	_, _ = awaitHello(worker.output, func(string) {})
	_ = sayHello(os.Stdout)
	for {
		m, err := receive(worker.output, anyTensor)
		if err != nil {
			return
		}
		fatal := m.Progress != nil && stepOf(*m.Progress) == step && os.Remove(fuse) == nil
		if _ = send(os.Stdout, m); fatal {
			_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) // The supervisor gave it a group of its own.
		}
	}
}

var smallChain = profiler.Request{Problem: "reorder 64 --post tanh", Goal: profiler.GoalTime, Budget: 20 * time.Millisecond, NoPeaks: true}

func mortalClient(t *testing.T, step string) *Client {
	fuse := t.TempDir() + "/fuse"
	if err := os.WriteFile(fuse, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	client := NewClient(os.Args[0], "mortal", step, fuse)
	t.Cleanup(client.Close)
	return client
}

// steps gives one step of each kind that a request goes through.
func steps(t *testing.T, request profiler.Request) (found []profiler.Progress) {
	_, err := mortalClient(t, "").Run(t.Context(), request, func(p profiler.Progress) {
		if !slices.ContainsFunc(found, func(seen profiler.Progress) bool { return strings.Fields(seen.Phase)[0] == strings.Fields(p.Phase)[0] }) {
			found = append(found, p)
		}
	})
	if err != nil || len(found) < 6 {
		t.Fatalf("%v after %v", err, found)
	}
	return found
}

func TestAWorkerKilledInEachPhase(t *testing.T) {
	for _, step := range steps(t, smallChain) {
		t.Run(stepOf(step), func(t *testing.T) {
			t.Parallel()
			client := mortalClient(t, stepOf(step))
			result, err := client.Run(t.Context(), smallChain, nil)
			said := fmt.Sprint(err, result.Warnings)
			for _, plan := range result.Plans {
				want := map[bool]profiler.Status{true: profiler.Crashed, false: profiler.OK}[plan.Fusion == step.Plan]
				if said += plan.Reason; plan.Status != want || (plan.Timing != nil) != (want == profiler.OK) || result.Speedup != nil {
					t.Errorf("%s is %s, with timing %v and speed-up %v", plan.Fusion, plan.Status, plan.Timing, result.Speedup)
				}
			}
			if !strings.Contains(said, "the worker died while "+step.Phase+": signal: killed") {
				t.Errorf("it said only: %s", said)
			}
			if result, err = client.Run(t.Context(), smallChain, nil); err != nil || !result.OK() {
				t.Errorf("the next run gives %v, %+v", err, result.Plans)
			}
		})
	}
}

func TestAWorkerThatDiesWhileIdleCostsNothing(t *testing.T) {
	t.Parallel()
	client := NewClient(os.Args[0], "worker")
	defer client.Close()
	if _, err := client.Devices(t.Context()); err != nil {
		t.Fatal(err)
	}
	idle := client.carrier.(*local).main.running
	_ = syscall.Kill(idle.pid, syscall.SIGKILL)
	<-idle.ended
	if result, err := client.Run(t.Context(), smallChain, nil); err != nil || !result.OK() {
		t.Errorf("got %v, %+v", err, result.Plans)
	}
}

func TestAWorkerThatCannotStartBlamesNoDriver(t *testing.T) {
	for want, command := range map[string][]string{
		"starting the worker": {t.TempDir() + "/gone"},
		"the same version":    {"echo", helloPrefix + "1}"},
	} {
		client := NewClient(command...)
		_, listErr := client.Devices(t.Context())
		findings, err := client.Diagnose(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || listErr == nil || listErr.Error() != err.Error() {
			t.Errorf("got %v, then %v and %q", listErr, err, findings)
		}
	}
}
