package graph

import (
	"context"
	"math"
	"slices"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/kernel"
	"github.com/eigenserve/eigenserve/internal/par"
)

const (
	queriesPerTask = 96
	pointsPerPanel = 512
	scoresPerLook  = 2 * kernel.ScanWidth
)

// A pairScan compares all pairs through a product in single precision,
//
//	|x−y|² = |x|² − 2·(x·y − |y|²/2),
//
// with both norms reduced by more than rounding can add. That makes a sure
// lower bound, and only the pairs that it cannot rule out are measured.
type pairScan struct {
	points  dense.Matrix[float64]
	unit    float64                 // a power of two that takes centred coordinates below 1
	panels  []dense.Matrix[float32] // a column for each point: y, then −|y|²/2
	squares []float64               // each |x|², reduced
}

func newPairScan(team par.Team, points dense.Matrix[float64]) *pairScan {
	n, dims := points.Rows, points.Cols
	centre, reach := centreOf(points)
	_, exponent := math.Frexp(reach)
	s := &pairScan{
		points: points, unit: math.Ldexp(1, min(-exponent, 500)), squares: make([]float64, n),
		panels: make([]dense.Matrix[float32], (n+pointsPerPanel-1)/pointsPerPanel),
	}
	// A sum of d terms errs by d·2⁻²⁴ of its terms' size; the constant covers underflow.
	relative, absolute := float64(dims+16)*0x1p-22, float64(dims+16)*0x1p-120
	team.For(n, pointsPerPanel, func(_, lo, hi int) {
		panel := dense.New[float32](dims+1, hi-lo)
		for i := lo; i < hi; i++ {
			square := 0.0
			for axis, v := range points.Row(i) {
				v = (v - centre[axis]) * s.unit
				panel.Set(axis, i-lo, float32(v))
				square += v * v
			}
			s.squares[i] = square*(1-relative) - absolute
			panel.Set(dims, i-lo, float32(-s.squares[i]/2))
		}
		s.panels[lo/pointsPerPanel] = panel
	})
	return s
}

// centreOf returns the median of a sample, which outliers do not move, and the
// largest difference from it along an axis.
func centreOf(points dense.Matrix[float64]) (centre []float64, reach float64) {
	sample := make([]float64, min(points.Rows, 31))
	for axis := range points.Cols {
		for i := range sample {
			sample[i] = points.At(i*points.Rows/len(sample), axis)
		}
		slices.Sort(sample)
		centre = append(centre, sample[len(sample)/2])
	}
	for i := range points.Rows {
		for axis, v := range points.Row(i) {
			if d := math.Abs(v - centre[axis]); d > reach {
				reach = d
			}
		}
	}
	return centre, reach
}

func (s *pairScan) findAll(ctx context.Context, team par.Team, lists neighborLists) {
	n, dims := s.points.Rows, s.points.Cols
	team.For(n, queriesPerTask, func(worker, lo, hi int) {
		queries, scores := dense.Borrow[float32](hi-lo, dims+1), dense.Borrow[float32](hi-lo, pointsPerPanel)
		defer queries.Return()
		defer scores.Return()
		clear(scores.Data) // The last panel leaves some columns unwritten, and they must not be NaN.
		for i := lo; i < hi; i++ {
			lists.of(i).reset()
			for axis := range dims {
				queries.Set(i-lo, axis, s.panels[i/pointsPerPanel].At(axis, i%pointsPerPanel))
			}
			queries.Set(i-lo, dims, 1)
		}
		// Sorted points would displace each other all the way to the queries, so their own panel goes first.
		own := lo / pointsPerPanel
		for step := 0; step < len(s.panels) && ctx.Err() == nil; step++ {
			p := step
			if step == 0 {
				p = own
			} else if step <= own {
				p--
			}
			dense.Gemm(par.Serial, dense.Plain, dense.Plain, 1, queries, s.panels[p], 0, scores.View(0, 0, hi-lo, s.panels[p].Cols))
			for i := lo; i < hi; i++ {
				s.measure(i, lists.of(i), p*pointsPerPanel, scores.Row(i-lo))
			}
		}
		if worker == 0 {
			par.Report(ctx, searching, float64(hi)/float64(n))
		}
	})
}

// measure offers point i those from first on whose scores leave them a chance.
func (s *pairScan) measure(i int, best shortlist, first int, scores []float32) {
	needed := func() float64 { return (s.squares[i] - best[0].squared*s.unit*s.unit) / 2 }
	least := needed()
	if float64(kernel.Largest(scores)) < least {
		return
	}
	count := min(len(scores), s.points.Rows-first)
	for lo := 0; lo < count; lo += scoresPerLook {
		if best[0].before(neighbor{0, int32(first + lo)}) {
			return // The list is full of copies of the point, and they come first.
		}
		if float64(kernel.Largest(scores[lo:lo+scoresPerLook])) < least {
			continue
		}
		for offset, score := range scores[lo:min(lo+scoresPerLook, count)] {
			if j := first + lo + offset; float64(score) >= least && j != i {
				if candidate := (neighbor{squaredDistance(s.points.Row(i), s.points.Row(j)), int32(j)}); candidate.before(best[0]) {
					best.replaceFarthest(candidate)
					least = needed()
				}
			}
		}
	}
}
