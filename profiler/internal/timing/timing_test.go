package timing

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gputop/device"
)

const evictor device.Kernel = 99

// fakeDevice gives each kernel its handle's number of microseconds, and really waits that long.
type fakeDevice struct {
	device.Queue
	// distort spoils a launch's timestamps.
	distort  func(event int, t device.Times) device.Times
	clock    int64
	owed     time.Duration
	events   []device.Times
	launched []device.Kernel
}

func (f *fakeDevice) Launch(kernel device.Kernel, _ device.Grid, _ bool) (device.Event, error) {
	took := time.Duration(kernel) * time.Microsecond
	f.events = append(f.events, device.Times{Queued: f.clock, Start: f.clock, End: f.clock + int64(took)})
	f.clock, f.owed, f.launched = f.clock+int64(took), f.owed+took, append(f.launched, kernel)
	return device.Event(len(f.events) - 1), nil
}

func (f *fakeDevice) Finish() error {
	time.Sleep(f.owed)
	f.owed = 0
	return nil
}

func (f *fakeDevice) Times(event device.Event) (device.Times, error) {
	if f.distort != nil {
		return f.distort(int(event), f.events[event]), nil
	}
	return f.events[event], nil
}

func (*fakeDevice) Bind(device.Program, string, ...any) (device.Kernel, error) { return evictor, nil }
func (*fakeDevice) Alloc(int64) (device.Buffer, error)                         { return 1, nil }
func (*fakeDevice) Fill(device.Buffer, int64, int64, byte) error               { return nil }
func (*fakeDevice) Flush() error                                               { return nil }
func (*fakeDevice) Release(any)                                                {}

func subject(copies ...device.Kernel) Subject {
	s := Subject{Announce: func(float64, time.Duration) {}}
	for _, kernel := range copies {
		s.Copies = append(s.Copies, []Launch{{Kernel: kernel}})
	}
	return s
}

// measure has a budget that no test could wait for, so it relies on the intervals getting tight.
func measure(t *testing.T, f *fakeDevice, subjects ...Subject) []*Series {
	t.Helper()
	t.Parallel()
	all, err := Measure(Setup{Queue: f, Device: device.Info{Type: device.CPU, MaxGroupSize: 1}, Budget: time.Hour}, subjects...)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func doubts(s *Series, tick time.Duration) string { return strings.Join(s.Doubts("fused", tick), "\n") }

func TestSamplingEndsOnceTheIntervalsAreTight(t *testing.T) {
	all := measure(t, &fakeDevice{}, subject(10), subject(30))
	first, speedup := all[0].Timing(1, 1), Compare(all[0].NS, all[1].NS)
	if first.MedianNS != 10000 || first.Samples < enoughRounds || first.HostPacedNS < first.MedianNS || speedup.Ratio != 3 || speedup.Verdict != "faster" {
		t.Errorf("%+v, %+v", *first, *speedup)
	}
	if ns, interval := Saving(all[0].NS, all[1].NS); ns != 20000 || interval != [2]int64{20000, 20000} {
		t.Errorf("it saves %d, %v", ns, interval)
	}
	if got := doubts(all[0], time.Nanosecond); strings.Contains(got, "impossible") || strings.Contains(got, "ticks") {
		t.Error(got)
	}
	if got := doubts(all[0], 2*time.Microsecond); !strings.Contains(got, "a few of the timer's ticks of 2.00 us") {
		t.Errorf("five ticks give %q", got)
	}
}

func TestNoCopyRunsTwiceBetweenEvictions(t *testing.T) {
	f, cold := &fakeDevice{}, subject(10, 11, 12, 13)
	cold.Evict = true
	measure(t, f, cold)
	var since []device.Kernel
	for _, kernel := range f.launched {
		if slices.Contains(since, kernel) {
			t.Fatalf("%d ran again after %v", kernel, since)
		}
		if since = append(since, kernel); kernel == evictor {
			since = nil
		}
	}
	if !slices.Contains(f.launched, 13) {
		t.Error("the last copy never ran")
	}
}

func TestImpossibleTimestampsAreDroppedAndCounted(t *testing.T) {
	s := measure(t, &fakeDevice{distort: func(event int, times device.Times) device.Times {
		if event%7 == 6 {
			times.End = 0
		}
		return times
	}}, subject(10))[0]
	if slices.Min(s.NS) != 10000 || slices.Max(s.NS) != 10000 || !strings.Contains(doubts(s, 1), "impossible timestamps") {
		t.Errorf("samples from %g to %g, and %q", slices.Min(s.NS), slices.Max(s.NS), doubts(s, 1))
	}
}

func TestASlowClockIsWarnedOf(t *testing.T) {
	s := measure(t, &fakeDevice{distort: func(_ int, t device.Times) device.Times {
		return device.Times{Queued: t.Queued / 40, Start: t.Start / 40, End: t.End / 40}
	}}, subject(20))[0]
	if !strings.Contains(doubts(s, 1), "disagree with the wall clock") {
		t.Errorf("got %q", doubts(s, 1))
	}
	// One batch that agrees shows that the others were only delayed.
	if s.compareClocks(19*time.Millisecond, 20*time.Millisecond); strings.Contains(doubts(s, 1), "wall clock") {
		t.Errorf("got %q", doubts(s, 1))
	}
}
