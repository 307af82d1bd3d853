package workload

import (
	"encoding/csv"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gputop/kernels/op"
)

func TestMain(m *testing.M) {
	// Another seed can be given with -rapid.seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// layer is a GEMM that every format can say.
type layer struct {
	m, n, k, count int
	ta, tb         bool
	dt             string
	post           []string
}

var layers = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) layer {
	size := func() int { return rapid.IntRange(2, 5000).Draw(t, "size") }
	return layer{
		m: size(), n: size(), k: size(), count: rapid.IntRange(1, 3).Draw(t, "count"),
		ta: rapid.Bool().Draw(t, "ta"), tb: rapid.Bool().Draw(t, "tb"),
		dt:   rapid.SampledFrom([]string{"f32:f32:f32", "f16:f16:f32", "bf16:bf16:bf16", "u8:s8:s8"}).Draw(t, "dt"),
		post: rapid.SliceOfN(rapid.SampledFrom([]string{"relu", "relu:0.5", "tanh", "sum", "clip:-1:6", "gelu_erf"}), 0, 3).Draw(t, "post"),
	}
}), 1, 6)

func pick(transposed bool, plain, other string) string {
	return map[bool]string{false: plain, true: other}[transposed]
}

func (l layer) words() string {
	return fmt.Sprintf("gemm %dx%dx%d --trans %s%s --dt %s --post=%s", l.m, l.n, l.k, pick(l.ta, "n", "t"), pick(l.tb, "n", "t"), l.dt, strings.Join(l.post, ","))
}

func (l layer) shapes() string { return fmt.Sprintf("%dx%d:%dx%d", l.m, l.k, l.k, l.n) }

func (l layer) logLine() string {
	types, attributes := strings.Split(l.dt, ":"), ""
	if len(l.post) > 0 {
		attributes = "attr-post-ops:" + strings.ReplaceAll("eltwise_"+strings.Join(l.post, "+eltwise_"), "eltwise_sum", "sum")
	}
	return logLineOf("matmul", fmt.Sprintf("src:%s::blocked:%s::f0 wei:%s::blocked:%s::f0 dst:%s::blocked:ab::f0",
		types[0], pick(l.ta, "ab", "ba"), types[1], pick(l.tb, "ab", "ba"), types[2]), attributes, "", l.shapes())
}

func (l layer) problem(t *rapid.T) string {
	problem, err := op.Parse(strings.Fields(l.words()))
	if err != nil {
		t.Fatal(err)
	}
	return problem.String()
}

func requireSummary(t *rapid.T, options Options, text string, want []string) {
	options.Stdin = strings.NewReader(strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\n\n"}).Draw(t, "ending")))
	if read, err := Read([]string{"-"}, options); err != nil || read.Warnings != nil || !slices.Equal(summary(read), want) {
		t.Fatalf("%s\ngives %q, %q, %v\nwant %q", text, summary(read), read.Warnings, err, want)
	}
}

func TestEveryListFormatSaysTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want []string
		var own, batch, table strings.Builder
		rows := [][]string{{"M", "n", "K", "ta", "TB", "dt", "Post", "count"}}
		for _, l := range layers.Draw(t, "layers") {
			want = append(want, fmt.Sprint(l.count, " ", l.problem(t)))
			fmt.Fprintf(&own, "%s --count %d # m,n,k\n", l.words(), l.count)
			fmt.Fprintf(&batch, "--dt=%s\n--stag=%s\t--wtag=%s --attr-post-ops=%s\n%s_n\"fc*%d\"\n",
				l.dt, pick(l.ta, "", "ba"), pick(l.tb, "ab", "ba"), strings.Join(l.post, "+"), l.shapes(), l.count)
			rows = append(rows, []string{
				strconv.Itoa(l.m), strconv.Itoa(l.n), strconv.Itoa(l.k), pick(l.ta, "", "1"), pick(l.tb, "N", "T"), l.dt, strings.Join(l.post, ","), strconv.Itoa(l.count),
			})
		}
		writer, order := csv.NewWriter(&table), rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6, 7}).Draw(t, "order")
		writer.Comma = rapid.SampledFrom([]rune(separators)).Draw(t, "separator")
		for _, row := range rows {
			var shuffled []string
			for _, column := range order {
				shuffled = append(shuffled, row[column])
			}
			_ = writer.Write(shuffled) // A strings.Builder cannot fail.
		}
		writer.Flush()
		for _, text := range []string{own.String(), batch.String(), table.String()} {
			requireSummary(t, Options{}, text, want)
		}
	})
}

func TestALogCountsInOrderOfFirstAppearance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log strings.Builder
		var order, want []string
		counts := map[string]int{}
		for _, l := range rapid.SliceOfN(rapid.SampledFrom(layers.Draw(t, "layers")), 1, 40).Draw(t, "executions") {
			log.WriteString(rapid.StringN(0, 30, -1).Draw(t, "other output") + "\n" + l.logLine())
			if counts[l.problem(t)]++; counts[l.problem(t)] == 1 {
				order = append(order, l.problem(t))
			}
		}
		for _, problem := range order {
			want = append(want, fmt.Sprint(counts[problem], " ", problem))
		}
		requireSummary(t, Options{}, "starting\n"+log.String(), want)
	})
}

func TestASweepIsItsCrossProduct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, doublings := rapid.IntRange(1, 100).Draw(t, "from"), rapid.IntRange(0, 6).Draw(t, "doublings")
		to := rapid.IntRange(from<<doublings, from<<(doublings+1)-1).Draw(t, "to")
		depths := rapid.SliceOfN(rapid.StringMatching(`[1-9][0-9]{0,3}`), 1, 4).Draw(t, "depths")
		var want []string
		for step := range doublings + 1 {
			for _, k := range depths {
				want = append(want, fmt.Sprintf("1 gemm %dx7x%s", from<<step, k))
			}
		}
		requireSummary(t, Options{}, fmt.Sprintf("gemm %d..%dx7x%s\n", from, to, strings.Join(depths, ",")), want)
	})
}
