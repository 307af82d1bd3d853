package gen

import (
	"slices"
	"strings"
	"testing"

	"gputop/kernels/op"
)

func TestBoxesThatShareSectorsRunCloseTogether(t *testing.T) {
	for text, want := range map[string]string{
		// Sheets share nothing with each other.
		"99x1023x1025 --layout abc:acb": "a",
		// The source's rows are too short to wait for all of b, although the destination goes on with it.
		"22160x59x69x119 --layout abcd:dcba": "b",
	} {
		problem, err := op.Parse(strings.Fields("reorder " + text + " --dt i8"))
		if err != nil {
			t.Fatal(err)
		}
		box, _ := NewBox(problem.Sources, problem.Dst, Widths{8, 8}, Copying, nil).Best(Room{LocalBytes: 40 << 10, GroupSize: 512, ComputeUnits: 132})
		slowest := box.order[len(box.order)-1] - (op.MaxRank - len(problem.Dst.Shape))
		if got := "abcd"[slowest : slowest+1]; got != want || len(slices.Compact(slices.Sorted(slices.Values(box.order)))) != 3 {
			t.Errorf("%s: the order is %v, with %s last, want three dimensions and %s last", text, box.order, got, want)
		}
	}
}

func TestBoxesThatShareALargeOperandRunCloseTogether(t *testing.T) {
	problem, err := op.Parse(strings.Fields("reorder 24x1000x149x149 --layout abcd:aBcd8b --dt f16 --post add:1000x149x149"))
	if err != nil {
		t.Fatal(err)
	}
	box, _ := NewBox(problem.Sources, problem.Dst, Widths{4, 4}, Last, problem.Post[0].Operands).Best(Room{LocalBytes: 40 << 10, GroupSize: 512, ComputeUnits: 132})
	if batch := op.MaxRank - 4; box.order[len(box.order)-1] == batch {
		t.Errorf("the order is %v, so the operand is read again for each picture", box.order)
	}
}

func TestBoxesFinishABlockOfPicturesBeforeTheNext(t *testing.T) {
	problem, err := op.Parse(strings.Fields("binary 749x255x75x75 749x255x75x75 --alg add --dt i8 --layout ABcd16a16b:acdb:abcd"))
	if err != nil {
		t.Fatal(err)
	}
	box, _ := NewBox(problem.Sources, problem.Dst, Widths{16, 16}, Last, nil).Best(Room{LocalBytes: 40 << 10, GroupSize: 512, ComputeUnits: 132})
	const atOnce = 4 * 132
	for _, dim := range box.order {
		if apart := box.apartIn(box.order)[dim]; apart > atOnce/4 || len(box.order) != 3 {
			t.Errorf("in the order %v, neighbours in dimension %d run %d boxes apart", box.order, dim, apart)
		}
	}
}
