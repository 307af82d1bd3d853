package worker

import (
	"slices"
	"testing"
)

func TestLastWordsAreFoundHoweverTheyAreCut(t *testing.T) {
	const want = `error: unable to execute command: "ld" does not exist`
	for _, text := range []string{"noise\n" + want + "\nSIGABRT: abort\n", "noise\n" + want} {
		for size := 1; size <= len(text); size++ {
			var words lastWords
			for piece := range slices.Chunk([]byte(text), size) {
				_, _ = words.Write(piece)
			}
			if got := words.cause(); got != want {
				t.Errorf("in pieces of %d: %q", size, got)
			}
		}
	}
}
