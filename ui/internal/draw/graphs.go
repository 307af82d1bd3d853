package draw

import "math"

var levels = []rune("▁▂▃▄▅▆▇█")

// cells scales a share to a count from 0 to most. NaN gives 0.
func cells(share float64, most int) int {
	if share > 0 && most > 0 {
		return int(math.Round(min(share, 1) * float64(most)))
	}
	return 0
}

// Bar fills a share of a width.
func Bar(role Role, share float64, width int) Line {
	filled := cells(share, width)
	return Line{role.Of(Repeat("▇", filled)), Border.Of(Repeat("·", width-filled))}
}

// Stretch marks the part of a width between two shares, never less than one cell.
func Stretch(role Role, from, to float64, width int) Line {
	start := max(0, min(cells(from, width), width-1))
	length := max(1, cells(to, width)-start)
	return Line{Border.Of(Repeat("·", start)), role.Of(Repeat("▇", length)), Border.Of(Repeat("·", width-start-length))}
}

// Sparkline shows the latest shares, one to a cell.
func Sparkline(role Role, shares []float64, width int) Line {
	shares = shares[max(0, len(shares)-max(0, width)):]
	graph := make([]rune, len(shares))
	for i, share := range shares {
		graph[i] = levels[cells(share, len(levels)-1)]
	}
	return Line{Border.Of(Repeat("▁", width-len(shares))), role.Of(string(graph))}
}

// Histogram counts values into width bins from lo to hi. Those outside go in the end bins.
func Histogram(role Role, values []int64, lo, hi int64, width int) Span {
	counts, tallest := make([]int, max(1, width)), 0
	for _, value := range values {
		bin := cells(float64(value-lo)/float64(hi-lo), len(counts)-1)
		counts[bin]++
		tallest = max(tallest, counts[bin])
	}
	graph := make([]rune, len(counts))
	for i, count := range counts {
		if graph[i] = ' '; count > 0 {
			graph[i] = levels[cells(float64(count)/float64(tallest), len(levels)-1)]
		}
	}
	return role.Of(string(graph))
}
