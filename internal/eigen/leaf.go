package eigen

import (
	"math"

	"github.com/eigenserve/eigenserve/internal/kernel"
)

// diagonalize runs the QR iteration with Wilkinson's shift, which always
// converges. It leaves the eigenvalues in t.diagonal, in no order, and sets the
// rows of vectors, which may be wider, to the eigenvectors.
func (t tridiagonal) diagonalize(vectors matrix) {
	clear(vectors.Data)
	for i := range vectors.Rows {
		vectors.Set(i, i, 1)
	}
	angles := make([]float64, 0, 4*band)
	small := max(negligible, eps*max(kernel.MaxAbs(t.diagonal), kernel.MaxAbs(t.off)))
	for last := len(t.off); last > 0; {
		first := last
		for first > 0 && math.Abs(t.off[first-1]) > small {
			first--
		}
		if first == last {
			last--
			continue
		}
		if first > 0 {
			t.off[first-1] = 0
		}
		kernel.RotateChain(vectors.Data[first*vectors.Cols:], vectors.Cols, t.qrStep(first, last, angles))
	}
}

// qrStep chases one shifted rotation from row first to row last. It appends the cosines and sines to angles.
func (t tridiagonal) qrStep(first, last int, angles []float64) []float64 {
	d, e := t.diagonal, t.off
	half, coupling := (d[last-1]-d[last])/2, e[last-1]*e[last-1]
	// The shift is d[last] − nudge. Rounding it would lose a small nudge, and stall the iteration.
	nudge := coupling / (half + math.Copysign(math.Sqrt(half*half+coupling), half))

	// The rotation takes (x, bulge) to (r, 0). No step waits for both the root and the quotient.
	x, bulge, upper, joint := (d[first]-d[last])+nudge, e[first], d[first], e[first]
	for i := first; i < last; i++ {
		square := x*x + bulge*bulge
		r, inverse := math.Sqrt(square), 1/square
		if i > first {
			e[i-1] = r
		}
		c, s := x*inverse*r, bulge*inverse*r
		mixed := bulge*(d[i+1]-upper) + 2*x*joint
		moved := bulge * mixed * inverse
		x, d[i], upper = x*mixed*inverse-joint, upper+moved, d[i+1]-moved
		if i+1 < last {
			bulge, joint = s*e[i+1], c*e[i+1]
		}
		angles = append(angles, c, s)
	}
	d[last], e[last-1] = upper, x
	return angles
}
