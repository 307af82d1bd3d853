package workload

import (
	"strings"
	"testing"
)

func TestSweep(t *testing.T) {
	for text, want := range map[string]string{
		"gemm 8x8x8 --post bias,relu --alpha 1,5 --c=1,2": "gemm 8x8x8 --post bias,relu --alpha 1,5 --c=1,2",
		"gemm 3..13x1,2x9":             "gemm 3x1x9|gemm 3x2x9|gemm 6x1x9|gemm 6x2x9|gemm 12x1x9|gemm 12x2x9",
		"gemm --prepacked 1,4..8X2X2":  "gemm --prepacked 1x2x2|gemm --prepacked 4x2x2|gemm --prepacked 8x2x2",
		"gemm 1,2x1,2x5":               "gemm 1x1x5|gemm 1x2x5|gemm 2x1x5|gemm 2x2x5",
		"gemm 5x5x5 --batch 2..4:1":    "gemm 5x5x5 --batch 2:1|gemm 5x5x5 --batch 4:1",
		"gemm 5x5x5 --batch=2,3:2,3":   "gemm 5x5x5 --batch=2:2|gemm 5x5x5 --batch=3:3",
		"binary 7x2..4 2..4 --alg=add": "binary 7x2 2 --alg=add|binary 7x4 4 --alg=add",
	} {
		sweep, err := Sweep(strings.Fields(text))
		var got []string
		for _, words := range sweep {
			got = append(got, strings.Join(words, " "))
		}
		if err != nil || strings.Join(got, "|") != want {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
	}
	for _, dim := range []string{"8..4", "0..4", "4..", "1,,2", "1,024", "1..2..4", "1..9223372036854775807", "1,-2"} {
		if _, err := Sweep([]string{"reorder", dim}); err == nil || !strings.Contains(err.Error(), dim) {
			t.Errorf("%s gives %v", dim, err)
		}
	}
}
