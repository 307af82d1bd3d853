package ref

import (
	"math"
	"slices"

	"gputop/internal/parallel"
	"gputop/kernels/op"
)

const (
	// mostProducts caps the multiplications behind the sampled outputs.
	mostProducts = 1 << 29
	// panelFloats keeps a task's decoded columns in its core's cache.
	panelFloats = 1 << 17
	rowDim      = op.MaxRank - 2
	colDim      = op.MaxRank - 1
)

// lattice is every crossing of some rows and some columns. Rows run on through the batches.
type lattice struct{ rows, cols []int64 }

// sampleGEMM covers the whole result, or else its first and last rows and columns and a
// seeded lattice with one line in each stripe, so that no tile of a kernel goes unseen.
func (c *checker) sampleGEMM() []lattice {
	random, n := c.random(), c.problem.Product.N
	rows := c.dst.Shape.Elements() / n
	budget := max(64, min(mostOutputs, mostProducts/c.problem.Product.K))
	if rows*n <= budget {
		return []lattice{{spread(rows, rows, random), spread(n, n, random)}}
	}
	colCount := min(n, budget, max(2, int64(math.Sqrt(float64(budget)*float64(n)/float64(rows)))))
	inner := lattice{spread(rows, budget/colCount, random), spread(n, colCount, random)}
	others := func(total int64, taken []int64) []int64 {
		return slices.DeleteFunc(spread(total, budget, random), func(index int64) bool {
			_, found := slices.BinarySearch(taken, index)
			return found
		})
	}
	return []lattice{
		inner,
		{spread(rows, 2, random), others(n, inner.cols)},
		{others(rows, inner.rows), spread(n, 2, random)},
	}
}

func (c *checker) checkGEMM() {
	const rowsPerTask = 256
	colsPerTask := max(1, min(1024, panelFloats/int(c.problem.Product.K)))
	var tasks []lattice
	for _, whole := range c.sampleGEMM() {
		for rows := range slices.Chunk(whole.rows, rowsPerTask) {
			for cols := range slices.Chunk(whole.cols, colsPerTask) {
				tasks = append(tasks, lattice{rows, cols})
			}
		}
	}
	parallel.Ranges(int64(len(tasks)), 1, func(index, _ int64) { c.checkLattice(tasks[index]) })
}

func (c *checker) checkLattice(task lattice) {
	g := c.problem.Product
	a, b := c.inputs["a"], c.inputs["b"]
	row, panel := make([]float32, g.K), make([]float32, g.K*int64(len(task.cols)))
	panelOffset := int64(-1)
	var report Report
	for _, index := range task.rows {
		at, _ := c.dst.Locate(index * g.N)
		a.readLines(row, at, colDim, []int64{0}, g.ZeroA)
		corner := at
		corner[rowDim] = 0
		if offset := b.Offset(corner); offset != panelOffset {
			panelOffset = offset
			b.readLines(panel, corner, rowDim, task.cols, g.ZeroB)
		}
		for i, col := range task.cols {
			at[colDim] = col
			c.judge(&report, at, index*g.N+col, c.dot(row, panel[int64(i)*g.K:][:g.K]))
		}
	}
	c.merge(report)
}

// readLines decodes whole lines along one dimension, less a zero point. The lines start
// the given distances from a point, across that dimension.
func (a *Array) readLines(into []float32, from op.Point, along int, starts []int64, zero int64) {
	var strides op.Point
	for _, axis := range a.Axes {
		strides[axis.Dim] = axis.Stride
	}
	base, length := a.Offset(from), int64(len(into)/len(starts))
	for i, start := range starts {
		offset := base + start*strides[rowDim+colDim-along]
		for k := range length {
			into[int64(i)*length+k] = float32(a.Float(offset+k*strides[along]) - float64(zero))
		}
	}
}

// dot bounds a sum of products. Each addition errs by an ulp of its partial sum at most,
// so the bound follows the partial sums that occur rather than the worst that could: at
// K = 14,336 that is a few tenths of a percent of a typical result instead of 8%.
func (c *checker) dot(a, b []float32) value {
	var sum, squaredSums, squaredProducts float64
	b = b[:len(a)]
	for k, x := range a {
		product := float64(x) * float64(b[k])
		sum += product
		squaredSums += sum * sum
		squaredProducts += product * product
	}
	depth := float64(len(a))
	roundoff, underflow, largest, exactUpTo := 0x1p-24, smallestNormal, math.MaxFloat32, 0x1p22
	// Tensor cores truncate, which doubles the error, and equal terms err the same way.
	growth := 2*math.Sqrt(depth) + 2
	switch c.problem.Product.Accumulator {
	case op.I32:
		return exactInt(int64(sum))
	case op.F16:
		roundoff, underflow, largest, exactUpTo = 0x1p-11, 0x1p-24, 65504, 0x1p11
		if c.options.RandomFactors {
			growth = 4
		}
	}
	if math.IsNaN(sum) || math.IsInf(sum, 0) {
		return point(sum)
	}
	if squaredProducts == 0 || sum == math.Trunc(sum) && addsExactly(a, b, exactUpTo) {
		return point(sum)
	}
	// This is at least the sum of the products' sizes, so it covers any order of addition.
	reach := math.Sqrt(depth * squaredProducts)
	if reach > largest {
		return anything(sum)
	}
	margin := roundoff*growth*math.Sqrt(squaredSums+reach*reach) + depth*underflow
	return value{lo: sum - margin, hi: sum + margin, ideal: sum}.rounded()
}

// addsExactly reports whether the products are integers whose every partial sum fits.
func addsExactly(a, b []float32, limit float64) bool {
	var total float64
	for k, x := range a {
		product := float64(x) * float64(b[k])
		if product != math.Trunc(product) {
			return false
		}
		total += math.Abs(product)
	}
	return total <= limit
}
