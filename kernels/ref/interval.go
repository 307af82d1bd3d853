package ref

import "math"

const (
	// ulp is the largest relative spacing of f32 values.
	ulp            = 0x1p-23
	smallestNormal = 0x1p-126
	// divisionULPs is OpenCL's allowance of 2.5, rounded up.
	divisionULPs = 3
)

// value is the set of results that a correct kernel may hold at one point of the chain.
type value struct {
	// lo > hi means no number at all, which leaves only NaN.
	lo, hi float64
	nan    bool
	// exact marks an integer, which lies in [least, most] instead.
	exact       bool
	least, most int64
	// ideal is the float64 answer, free of rounding and of the plan's stores.
	ideal float64
}

func noNumber(ideal float64) value { return value{lo: math.Inf(1), hi: math.Inf(-1), ideal: ideal} }

func point(x float64) value {
	v := noNumber(x)
	v.include(x)
	return v
}

// constant is a parameter as the kernel sees it.
func constant(x float64) value { return point(float64(float32(x))) }

func exactInt(x int64) value { return value{exact: true, least: x, most: x, ideal: float64(x)} }

func (v *value) include(x float64) {
	if math.IsNaN(x) {
		v.nan = true
		return
	}
	if x < v.lo {
		v.lo = x
	}
	if x > v.hi {
		v.hi = x
	}
}

func (v *value) includeAll(other value) {
	v.nan = v.nan || other.nan
	if other.hasNumbers() {
		v.include(other.lo)
		v.include(other.hi)
	}
}

func (v value) hasNumbers() bool        { return v.lo <= v.hi }
func (v value) contains(x float64) bool { return v.lo <= x && x <= v.hi }
func (v value) reachesInfinity() bool {
	return v.hasNumbers() && (math.IsInf(v.lo, 0) || math.IsInf(v.hi, 0))
}

func anything(ideal float64) value {
	return value{lo: math.Inf(-1), hi: math.Inf(1), nan: true, ideal: ideal}
}

// float takes an exact integer to f32.
func (v value) float() value {
	if !v.exact {
		return v
	}
	return value{lo: float64(float32(v.least)), hi: float64(float32(v.most)), ideal: v.ideal}
}

// rounded widens to the neighbouring f32 values. That admits a rounded result, one kept
// unrounded inside a fused multiply-add, and a flushed subnormal.
func (v value) rounded() value {
	if v.hasNumbers() {
		v.lo, v.hi = roundDown(v.lo), -roundDown(-v.hi)
	}
	return v
}

func roundDown(x float64) float64 {
	if 0 < x && x < smallestNormal {
		return 0
	}
	nearest := float32(x)
	if float64(nearest) > x {
		nearest = math.Nextafter32(nearest, float32(math.Inf(-1)))
	}
	return float64(nearest)
}

// slack is the error that a function may make at x, where its true value is y.
type slack func(x, y float64) float64

func ulps(count float64) slack {
	return func(_, y float64) float64 { return count * ulp * math.Abs(y) }
}

// through applies a function that is monotonic on each side of zero. With no slack it is
// taken to be free of error.
func (v value) through(f func(float64) float64, allowed slack) value {
	out := noNumber(f(v.ideal))
	visit := func(x float64) {
		y := out.ideal
		if x != v.ideal || x == 0 {
			y = f(x)
		}
		out.include(y)
		if allowed == nil || math.IsInf(x, 0) || math.IsInf(y, 0) {
			return
		}
		margin := allowed(x, y)
		out.include(y - margin)
		out.include(y + margin)
	}
	if v.nan {
		out.include(f(math.NaN()))
	}
	if v.hasNumbers() {
		visit(v.lo)
	}
	if v.lo < v.hi {
		visit(v.hi)
	}
	if v.contains(0) {
		// A kernel may hold either zero, and pow tells them apart.
		visit(0)
		visit(math.Copysign(0, -1))
	}
	if allowed == nil {
		return out
	}
	return out.rounded()
}

// corners applies a function that is monotonic in each argument.
func corners(x, y value, f func(x, y float64) float64) value {
	out := noNumber(f(x.ideal, y.ideal))
	ends := func(v value) (all [3]float64, count int) {
		if v.hasNumbers() {
			all[0], all[1], count = v.lo, v.hi, 1
		}
		if v.lo < v.hi {
			count = 2
		}
		if v.nan {
			all[count] = math.NaN()
			count++
		}
		return all, count
	}
	xs, xCount := ends(x)
	ys, yCount := ends(y)
	for _, a := range xs[:xCount] {
		for _, b := range ys[:yCount] {
			out.include(f(a, b))
		}
	}
	return out
}

func add(x, y value) value {
	return corners(x, y, func(a, b float64) float64 { return a + b }).rounded()
}

func sub(x, y value) value {
	return corners(x, y, func(a, b float64) float64 { return a - b }).rounded()
}

func mul(x, y value) value {
	out := corners(x, y, func(a, b float64) float64 { return a * b }).rounded()
	out.nan = out.nan || x.contains(0) && y.reachesInfinity() || y.contains(0) && x.reachesInfinity()
	return out
}

func div(x, y value) value {
	out := corners(x, y, func(a, b float64) float64 { return a / b })
	if y.lo < y.hi && y.contains(0) {
		return anything(out.ideal)
	}
	out.nan = out.nan || x.contains(0) && y.contains(0)
	return out.through(func(q float64) float64 { return q }, ulps(divisionULPs))
}

func fmin(a, b float64) float64 {
	if math.IsNaN(a) || b < a {
		return b
	}
	return a
}

func fmax(a, b float64) float64 { return -fmin(-a, -b) }

func clamp(x, lo, hi value) value { return corners(corners(x, lo, fmax), hi, fmin) }

func comparison(holds func(a, b float64) bool) func(x, y value) value {
	truth := func(a, b float64) float64 {
		if holds(a, b) {
			return 1
		}
		return 0
	}
	return func(x, y value) value {
		out := corners(x, y, truth)
		if shared := max(x.lo, y.lo); x.contains(shared) && y.contains(shared) {
			out.include(truth(shared, shared))
		}
		return out
	}
}

// unlessPositive is x where x > 0, and otherwise(x) elsewhere.
func unlessPositive(x value, otherwise func(value) value) value {
	out := noNumber(x.ideal)
	if x.hi > 0 {
		out.include(max(x.lo, 0))
		out.include(x.hi)
	}
	rest := x
	rest.hi = min(x.hi, 0)
	mapped := otherwise(rest)
	out.includeAll(mapped)
	if x.ideal <= 0 {
		out.ideal = mapped.ideal
	}
	return out
}

// stored is the value after a store and a load. The ideal answer is left alone.
func (v value) stored(f format) value {
	switch {
	case v.exact && f.kind == integer:
		v.least, v.most = f.saturate(v.least), f.saturate(v.most)
	case v.exact:
		return value{lo: f.round(stickyFloat(v.least)), hi: f.round(stickyFloat(v.most)), ideal: v.ideal}
	case f.kind == integer:
		out := value{exact: true, ideal: v.ideal}
		if v.hasNumbers() {
			out.least, out.most = f.roundToInt(v.lo), f.roundToInt(v.hi)
		}
		if v.nan {
			out.least, out.most = min(out.least, 0), max(out.most, 0)
		}
		return out
	case v.hasNumbers():
		v.lo, v.hi = f.round(v.lo), f.round(v.hi)
	}
	return v
}

// converted is stored for a conversion that the problem itself asks for.
func (v value) converted(f format) value {
	v = v.stored(f)
	if f.kind == integer {
		v.ideal = float64(f.roundToInt(v.ideal))
	} else {
		v.ideal = f.round(v.ideal)
	}
	return v
}
