package workload

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"syscall"
	"testing"
	"time"
)

// gigabyteLog has 2,000 problems with ever-changing times, among an application's own lines.
func gigabyteLog() (open func() io.Reader, size, executions int64) {
	const perBlock = 20_000
	var block bytes.Buffer
	for i := range perBlock {
		line := logLineOf("matmul", matrices, "attr-scratchpad:user attr-post-ops:eltwise_relu+binary_add:f32:3:ab", "", fmt.Sprintf("%dx768:768x3072", 1+i%2000))
		fmt.Fprintf(&block, "%s%d\n", line[:len(line)-1], i)
		if i%10 == 0 {
			fmt.Fprintf(&block, "step %d, loss 0.%d\n", i, i*7919)
		}
	}
	blocks := 1e9/block.Len() + 1
	return func() io.Reader {
		readers := make([]io.Reader, blocks)
		for i := range readers {
			readers[i] = bytes.NewReader(block.Bytes())
		}
		return io.MultiReader(readers...)
	}, int64(blocks * block.Len()), int64(blocks * perBlock)
}

// BenchmarkGigabyteLog compares with only finding the lines. Its peak is the process's, in Linux's units, so run it alone.
func BenchmarkGigabyteLog(b *testing.B) {
	open, size, executions := gigabyteLog()
	start := time.Now()
	for scanner := bufio.NewScanner(open()); scanner.Scan(); {
		_ = scanner.Bytes()
	}
	peer := time.Since(start)
	b.SetBytes(size)
	for b.Loop() {
		read, err := Read([]string{"-"}, Options{Stdin: open()})
		if err != nil || len(read.Entries) != 2000 || read.Entries[0].Count*2000 != executions {
			b.Fatalf("%d entries, %v", len(read.Entries), err)
		}
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/peer.Seconds(), "x-bufio.Scanner")
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
}
