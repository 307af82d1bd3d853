package ref

import (
	"math"

	"gputop/kernels/op"
)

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
