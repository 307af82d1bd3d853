package engine

import (
	"slices"
	"strings"
	"testing"

	"gputop/device"
)

func TestPoisonCountsOnlyAsWholeElementsThatKeepItTwice(t *testing.T) {
	once, twice := suspects{}, suspects{}
	once.add(100, findPoisoned([]byte{1, 9, 9, 1, 9, 9, 1, 9, 9, 9}, 2, 9), nil)
	once.add(200, findPoisoned([]byte{1, 1}, 2, 9), nil)
	if count, first := once.countAndFirst(); count != 2 || first != 102 || len(once) != 1 {
		t.Errorf("%d poisoned, the first at %d", count, first)
	}
	twice.add(100, findPoisoned([]byte{7, 7, 0, 0, 0, 0, 0, 0, 7, 7}, 2, 7), once)
	twice.add(200, findPoisoned([]byte{7, 7}, 2, 7), once)
	if count, first := twice.countAndFirst(); count != 1 || first != 104 {
		t.Errorf("%d poisoned twice, the first at %d", count, first)
	}
}

func TestConditions(t *testing.T) {
	calm := device.Readings{Throttle: "power cap", ClockMHz: new(1965.0), OtherProcesses: new(1.0)}
	hot := device.Readings{Throttle: "heat", ClockMHz: new(1410.0)}
	start := processorTimes{all: 1000, busy: 300, own: 20}
	for want, c := range map[string]conditions{
		"":                               {readings: []device.Readings{calm, {}}, othersShare: processorTimes{2000, 1300, 1000}.othersShareSince(start)},
		"throttled during timing (heat)": {readings: []device.Readings{hot, calm}},
		"2 other processes":              {readings: []device.Readings{{OtherProcesses: new(3.0)}, calm}},
		"the host was busy":              {othersShare: processorTimes{2000, 1300, 620}.othersShareSince(start)},
	} {
		c.fullMHz = 1980
		if got := c.warnings(); len(got) != min(1, len(want)) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestScalarsKeepTheirBits(t *testing.T) {
	for text, want := range map[string][]byte{
		"i32=-2": {0xfe, 0xff, 0xff, 0xff}, "F32 = 0.5": {0, 0, 0, 0x3f}, "f16=1": {0, 0x3c}, "u8=0": {0},
		"u64=9007199254740993": {1, 0, 0, 0, 0, 0, 0x20, 0}, "u8=256": nil, "i32=1.5": nil, "f32=x": nil, "f64=1": nil,
	} {
		a, err := parseArgument(text, "")
		if got, _ := a.value.([]byte); (err != nil) != (want == nil) || err == nil && !slices.Equal(got, want) {
			t.Errorf("%s gives %x, %v", text, got, err)
		}
	}
}

func FuzzLaunchText(f *testing.F) {
	for _, seed := range [][3]string{{"f32:1024", "64x64", "8,8"}, {"i32=7", "0", ""}, {"local:256", "1x2x3x4", "-1"}, {"u8:--dt", "9", "3x3"}} {
		f.Add(seed[0], seed[1], seed[2])
	}
	f.Fuzz(func(t *testing.T, text, global, local string) {
		if a, err := parseArgument(text, "a"); err == nil && a.value == nil && a.tensor.Bytes() <= 0 {
			t.Errorf("%q is an empty buffer", text)
		}
		if grid, err := parseGrid(global, local); err == nil && (grid.Global[0] <= 0 || slices.Min(grid.Global[:]) < 0 || slices.Min(grid.Local[:]) < 0) {
			t.Errorf("%q and %q give %+v", global, local, grid)
		}
	})
}
