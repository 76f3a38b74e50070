package eigen

import (
	"math"

	"github.com/eigenserve/eigenserve/internal/kernel"
)

// diagonalize runs the QR iteration with Wilkinson's shift, which always
// converges. It leaves the eigenvalues in t.diagonal, in no order, and sets the
// rows of vectors, which starts as zeros, to the eigenvectors.
func (t tridiagonal) diagonalize(vectors matrix) {
	for i := range vectors.Rows {
		vectors.Set(i, i, 1)
	}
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
		t.qrStep(first, last, vectors)
	}
}

// qrStep chases one shifted rotation from row first to row last.
func (t tridiagonal) qrStep(first, last int, vectors matrix) {
	d, e := t.diagonal, t.off
	half, coupling := (d[last-1]-d[last])/2, e[last-1]*e[last-1]
	// The shift is d[last] − nudge. Rounding it would lose a small nudge, and stall the iteration.
	nudge := coupling / (half + math.Copysign(math.Sqrt(half*half+coupling), half))

	x, bulge := (d[first]-d[last])+nudge, e[first]
	for i := first; i < last; i++ {
		r := math.Sqrt(x*x + bulge*bulge)
		c, s := x/r, bulge/r
		if i > first {
			e[i-1] = r
		}
		mixed := s*(d[i+1]-d[i]) + 2*c*e[i]
		d[i], d[i+1] = d[i]+s*mixed, d[i+1]-s*mixed
		e[i] = c*mixed - e[i]
		if x = e[i]; i+1 < last {
			bulge, e[i+1] = s*e[i+1], c*e[i+1]
		}
		kernel.Rotate(vectors.Row(i), vectors.Row(i+1), c, s)
	}
}
