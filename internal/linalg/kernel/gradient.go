package kernel

import (
	"math"
	"unsafe"
)

// MultiplyBy sets x[i] to x[i]·factors[i]. factors is at least as long as x.
func MultiplyBy[T Float](x, factors []T) { multiplyBy(x, factors[:len(x):len(factors)]) }

// Gate multiplies x[i] by slope unless signs[i] is positive. signs is at least as long as x.
func Gate[T Float](x, signs []T, slope T) { gate(x, signs[:len(x):len(signs)], slope) }

// CombineColumns sets dst to a[j]·x + b[j]·y + c[j] in each column j. The
// matrices are contiguous, have len(a) columns, and may be one and the same.
func CombineColumns[T Float](dst, x, y, a, b, c []T) {
	if len(x) < len(dst) || len(y) < len(dst) || len(b) < len(a) || len(c) < len(a) {
		panic("kernel: columns reach outside their slices")
	}
	if len(dst) > 0 {
		combineColumns(len(dst)/len(a), len(a), &dst[0], &x[0], &y[0], &a[0], &b[0], &c[0])
	}
}

// SumColumns adds Σ (x − center[j]) to sums[j], and Σ (x − center[j])·(y − center[j]) to
// products[j], over each column j of two contiguous matrices with len(center) columns.
func SumColumns[T Float](x, y, center, sums, products []T) {
	if len(y) < len(x) || len(sums) < len(center) || len(products) < len(center) {
		panic("kernel: columns reach outside their slices")
	}
	if len(x) > 0 {
		sumColumns(len(x)/len(center), len(center), &x[0], &y[0], &center[0], &sums[0], &products[0])
	}
}

// MarkedRows is the most rows whose marks a float32 holds exactly.
const MarkedRows = 24

// MarkNonzeros sets marks[j] to Σ 2ⁱ over the rows i that are not 0 in column j.
// x is contiguous, and has len(marks) columns and at most MarkedRows rows.
func MarkNonzeros[T Float](marks, x []T) {
	clear(marks)
	if len(x) > 0 {
		markNonzeros(len(x)/len(marks), &x[0], marks)
	}
}

// An AdamStep is, with g = gradient + Decay·w,
//
//	m += Share1·(g − m),  v += Share2·(g² − v),  w −= Rate·m/(√v + Eps)
type AdamStep struct{ Decay, Share1, Share2, Rate, Eps float64 }

// Adam takes the step, and clears the gradient. All slices are at least as long as w.
func Adam[T Float](s AdamStep, w, gradient, m, v []T) {
	// Adding this and taking it off rounds to 0 what decays towards the subnormal numbers, on which many CPUs crawl.
	tiny := 0x1p-400
	if single[T]() {
		tiny = 0x1p-36
	}
	n := len(w)
	adam(w, gradient[:n:len(gradient)], m[:n:len(m)], v[:n:len(v)], T(s.Decay), T(s.Share1), T(s.Share2), T(s.Rate), T(s.Eps), T(tiny))
}

func multiplyByGo[T Float](x, factors []T) {
	for i := range x {
		x[i] *= factors[i]
	}
}

func gateGo[T Float](x, signs []T, slope T) {
	for i := range x {
		if positive := signs[i] > 0; !positive { // NaN counts as not positive, as in the assembly.
			x[i] *= slope
		}
	}
}

func combineColumnsGo[T Float](rows, cols int, dst, x, y, a, b, c *T) {
	first, second, shift := unsafe.Slice(a, cols), unsafe.Slice(b, cols), unsafe.Slice(c, cols)
	for i := range rows {
		out, other := rowAt(dst, i, cols, cols), rowAt(y, i, cols, cols)
		for j, v := range rowAt(x, i, cols, cols) {
			out[j] = first[j]*v + shift[j] + second[j]*other[j]
		}
	}
}

func sumColumnsGo[T Float](rows, cols int, x, y, center, sums, products *T) {
	left, right := unsafe.Slice(x, rows*cols), unsafe.Slice(y, rows*cols)
	for j, middle := range unsafe.Slice(center, cols) {
		var sum, product T
		for i := j; i < len(left); i += cols {
			sum, product = sum+(left[i]-middle), product+(left[i]-middle)*(right[i]-middle)
		}
		unsafe.Slice(sums, cols)[j] += sum
		unsafe.Slice(products, cols)[j] += product
	}
}

func markNonzerosGo[T Float](rows int, x *T, marks []T) {
	for i := range rows {
		for j, v := range rowAt(x, i, len(marks), len(marks)) {
			if v != 0 {
				marks[j] += T(int(1) << i)
			}
		}
	}
}

func adamGo[T Float](w, grad, m, v []T, decay, share1, share2, rate, eps, tiny T) {
	for i := range w {
		g := grad[i] + decay*w[i]
		mean := m[i] + share1*(g-m[i])
		v[i] += share2 * (g*g - v[i])
		moved := w[i] - rate*(mean/(T(math.Sqrt(float64(v[i])))+eps))
		w[i], m[i], grad[i] = T(moved+tiny)-tiny, T(mean+tiny)-tiny, 0 //nolint:unconvert // The conversions force the rounding.
	}
}
