package ref

import (
	"math"
	"sync"

	"gputop/internal/parallel"
	"gputop/kernels/op"
)

// Gap is how far two answers lie apart. It says nothing of which is right.
type Gap struct {
	Compared, Differing int64
	// Max is the largest finite distance.
	Max float64

	squaredDistance, squaredSize float64
}

// Relative is the norm of the difference over the norm of the larger values.
func (g *Gap) Relative() float64 {
	return Report{squaredError: g.squaredDistance, squaredAnswer: g.squaredSize}.RelativeError()
}

// Add takes in the same stretch of both answers.
func (g *Gap) Add(t op.Type, first, second []byte) {
	f := formatOf(t)
	a, b := &Array{Data: first, format: f}, &Array{Data: second, format: f}
	var mutex sync.Mutex
	parallel.Ranges(int64(len(first))/f.size, 1<<18, func(from, to int64) {
		var part Gap
		for offset := from; offset < to; offset++ {
			x := a.Float(offset)
			y := x
			if a.bits(offset) != b.bits(offset) {
				if y = b.Float(offset); f.kind == integer || x != y && (!math.IsNaN(x) || !math.IsNaN(y)) {
					part.Differing++
				}
			}
			if distance := math.Abs(x - y); distance < math.Inf(1) {
				part.Max = max(part.Max, distance)
				part.squaredDistance += distance * distance
				part.squaredSize += max(x*x, y*y)
			}
		}
		mutex.Lock()
		defer mutex.Unlock()
		g.Compared += to - from
		g.Differing += part.Differing
		g.Max = max(g.Max, part.Max)
		g.squaredDistance += part.squaredDistance
		g.squaredSize += part.squaredSize
	})
}
