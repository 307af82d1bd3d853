package workload

import (
	"os"
	"slices"
	"strings"
	"testing"

	"gputop/kernels/op"
)

// fuzzReader holds every input to one rule: an error, or entries that are each canonical or skipped.
func fuzzReader(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "--batch=") && strings.ContainsAny(text, "/") {
			t.Skip("it could include any file of this machine")
		}
		read, err := readText(text)
		if err == nil && len(read.Entries) == 0 {
			t.Fatal("there is neither a problem nor an error")
		}
		for _, entry := range read.Entries {
			if entry.Count < 1 || entry.Source == "" || (entry.Problem == "") == (entry.Skipped == "") {
				t.Fatalf("got %+v", entry)
			}
			problem, err := op.Parse(strings.Fields(entry.Problem))
			if entry.Skipped == "" && (err != nil || problem.String() != entry.Problem || !slices.Equal(problem.Dst.Shape, entry.DstShape)) {
				t.Fatalf("%+v reads back as %v, %v", entry, problem, err)
			}
		}
	})
}

// recordedLines gives the rest of each of the recorded lines that have a prefix.
func recordedLines(f *testing.F, prefix string) (found []string) {
	for _, version := range []string{"2.6", "3.13"} {
		content, err := os.ReadFile("testdata/onednn-" + version + ".log")
		if err != nil {
			f.Fatal(err)
		}
		for line := range strings.Lines(string(content)) {
			if rest, has := strings.CutPrefix(line, prefix); has {
				found = append(found, rest)
			}
		}
	}
	return found
}

func FuzzBenchdnn(f *testing.F) {
	fuzzReader(f, append(recordedLines(f, "case "), "--dt=f16,\\\n bf16 --wtag=any,BA16a4b # c\n1x2:2x3:1x3_n\"a*2\" --reset --batch=none",
		"--attr-scales=src:per_ocic:f16:1x8 --attr-acc-mode=f16 --strides=:: 4x8:8x3", "--mb=2 --dir=FWD_I 4x4", "--conv mb1ic3")...)
}

func FuzzLog(f *testing.F) {
	seeds := []string{"dnnl_verbose,exec,cpu,matmul,ref,undef," + matrices + ",oscale:0:2;zero_points:'src:0:0_wei:0:0';post_ops:'sum;';,,b1m2n3k4,1"}
	for _, rest := range recordedLines(f, "onednn_verbose") {
		seeds = append(seeds, "onednn_verbose"+rest)
	}
	fuzzReader(f, seeds...)
}

func FuzzCSV(f *testing.F) {
	fuzzReader(f, "m,n,k,ta,tb,batch,dt,post,name,count\n1,2,3,0,t,2x1:3,u8:s8:f32,\"bias,relu\",fc,4\n",
		"\ufeffTitle;;\r\nK;N;M;post\r\n1 024;2,0;3;abs+exp\r\n;;\r\n", "\xff\xfem\x00\t\x00n\x00\t\x00k\x00\n\x001\x00\t\x002\x00\t\x003\x00")
}

func FuzzProblemLines(f *testing.F) {
	fuzzReader(f, "gputop run gemm 2..8x1,3x4 --batch 1,2:2 --dt u8:i8:i8 --zero-points 1:2 --post bias:i32,quantize_down:0:3:1 \\\n--name 'a b' --count=2 # c",
		"binary 2x3 1..3 --alg add --layout aB4b:a:ba --scales 1:2 -D 'A(x)=x' --variant ref", "activation 4 --alg clip:-inf:6 --post quantize:u8:channel")
}
