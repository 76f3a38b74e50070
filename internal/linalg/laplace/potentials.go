package laplace

import (
	"math"

	"github.com/eigenserve/eigenserve/internal/linalg/cg"
	"github.com/eigenserve/eigenserve/internal/linalg/dense"
	"github.com/eigenserve/eigenserve/internal/work/memory"
)

// rounding is the least residual, beside the diagonal, that a product can show.
const rounding = 0x1p-50

// Accuracy tells how well a system was solved.
type Accuracy struct {
	// Error is the largest in X, relative where X is above 1. It is proven if the diagonal or an exact factor sufficed,
	// and else ten times the correction that the factor gives for the true residual.
	Error float64
	// Residual is the largest move that would balance a node's own equation, measured likewise.
	Residual float64
}

// Settle solves with b = 0, aiming at an error of goal at every node. Each component needs some ground. It may spoil Start.
func (s *System) Settle(goal float64) (Accuracy, error) {
	if s.network.lightest < 0x1p-960 { // Its currents would underflow.
		return Accuracy{}, errRange
	}
	s.b = nil
	s.setDiagonal()
	if s.network.treeLike() && !s.largeAndMostlyHeld() {
		if f, err := s.factor(); err != nil {
			return Accuracy{}, err
		} else if f.exact {
			return s.settleByFactor(goal)
		}
	}
	if result, err := s.settleByDiagonal(goal); err != nil || result.Error <= 10*goal {
		return result, err
	}
	return s.settleByFactor(goal)
}

// largeAndMostlyHeld reports whether the diagonal is likely to finish in a small share of the time that building a factor takes.
func (s *System) largeAndMostlyHeld() bool {
	const large, stride = 1 << 16, 101 // An odd stride samples every column.
	if s.Rows <= large {
		return false
	}
	free := 0
	for at := 0; at < len(s.inverse); at += stride {
		if s.inverse[at] > 0 {
			free += stride
		}
	}
	return 3*free < len(s.inverse)
}

// settleByDiagonal gives up early, with an infinite error, where it would be slow.
//
// A small residual alone proves nothing where an edge is weak. But A⁻¹ has no negative element, so if
// A·h ≥ diag(A)/2, then |A⁻¹·r| ≤ 2·h·max(|r|/diag(A)). Finding h takes about a fifth of the steps, and so is the trial.
func (s *System) settleByDiagonal(goal float64) (Accuracy, error) {
	failed := Accuracy{Error: math.Inf(1)}
	iterate := func(target float64, steps int) (residual float64, err error) {
		err = s.Run(s.ctx, s.jacobi(), s.X, s.r, func(state cg.State) bool {
			residual = state.Largest
			return !(residual > target) || state.Step == steps
		})
		return residual, err
	}
	for at, inverse := range s.inverse {
		s.X[at], s.r[at] = 0, 0
		if inverse > 0 {
			s.r[at] = 1 / inverse
		}
	}
	residual, err := iterate(0.45, s.network.jacobiSteps()/5) // The rest of the half is for rounding.
	magnification := 2 * dense.MaxAbs(s.X)
	copy(s.X, s.Start)
	if err != nil || !(residual <= 0.45 && magnification*rounding <= 10*goal) {
		return failed, err
	}
	for _, steps := range []int{2 * s.network.jacobiSteps(), 0} { // The second pass only measures the true residual.
		if err := s.multiply(s.r, s.X); err != nil {
			return failed, err
		}
		s.eachRow(func(lo, hi int) { s.addSources(-1, lo, hi) })
		if residual, err = iterate(max(goal/magnification, rounding), steps); err != nil {
			return failed, err
		}
	}
	return Accuracy{Error: magnification * (residual + rounding*dense.MaxAbs(s.X)), Residual: residual}, nil
}

// settleByFactor solves together the columns that can share the network's factor, and each of the others on a capped network.
func (s *System) settleByFactor(goal float64) (result Accuracy, err error) {
	if !s.mayNeedCaps() {
		return s.settleOn(s.network, s.factor, goal, false)
	}
	arena := memory.NewArena(s.ctx, what, instead)
	defer arena.Free()
	ground := memory.Scratch[float64](arena, len(s.Ground))
	if arena.Err() != nil {
		return result, arena.Err()
	}
	copy(ground, s.Ground)
	copy(s.X, s.Start)
	// settle holds the other columns where they are.
	settle := func(columns uint, n *Network, factor func() (*Factor, error)) error {
		for at := range s.Rows * s.Columns {
			s.Ground[at] = math.Inf(1)
			if columns>>(at&(s.Columns-1))&1 != 0 {
				s.Ground[at] = ground[at]
			}
		}
		s.setDiagonal()
		part, err := s.settleOn(n, factor, goal, true)
		copy(s.Start, s.X)
		result = Accuracy{max(result.Error, part.Error), max(result.Residual, part.Residual)}
		return err
	}
	var plain uint
	for c, seen := 0, uint(0); c < s.Columns; c++ {
		if seen>>c&1 != 0 {
			continue
		}
		alike, own := sameColumns(s.Matrix(ground), c), memory.NewArena(s.ctx, what, instead)
		seen |= alike
		n, err := s.network.capped(s.ctx, own, s.Matrix(ground).View(0, c, s.Rows, 1))
		if n == s.network {
			plain |= alike
		} else if err == nil {
			err = settle(alike, n, func() (*Factor, error) { return n.factorize(s.ctx, own) })
		}
		own.Free()
		if err != nil {
			return result, err
		}
	}
	if plain != 0 {
		err = settle(plain, s.network, s.factor)
	}
	return result, err
}

// sameColumns has a bit for each column that equals column c.
func sameColumns(m dense.Matrix[float64], c int) uint {
	same := uint(1)<<m.Cols - 1
	for i := range m.Rows {
		for j, v := range m.Row(i) {
			if v != m.At(i, c) {
				same &^= 1 << j
			}
		}
	}
	return same
}

func (s *System) mayNeedCaps() bool {
	least := math.Ldexp(1, Top+1-capExponent)
	_, weak := s.Sweep(func(lo, hi int, _ *cg.Lanes) float64 {
		for _, g := range s.pull[lo:hi] {
			if g > 0 && g < least {
				return 1
			}
		}
		return 0
	})
	return weak > 0 || s.network.lightest < least
}

// settleOn uses the factor of n. wide says that the weights or the ground may need caps.
func (s *System) settleOn(n *Network, factor func() (*Factor, error), goal float64, wide bool) (Accuracy, error) {
	// The factor's correction falls short of the error by at most the least eigenvalue of the preconditioned matrix.
	const margin = 10
	f, err := factor()
	if err != nil {
		return Accuracy{}, err
	}
	precondition, err := s.prepare(n, f)
	if err != nil {
		return Accuracy{}, err
	}
	_, largest := s.Sweep(func(lo, hi int, _ *cg.Lanes) float64 { return dense.MaxAbs(s.Start[lo:hi]) })
	bound := f.rounding() * largest
	if bound <= goal && !wide {
		s.residual(n)
	} else {
		bound, err = s.refine(n, precondition, goal/margin, func(state cg.State) float64 { return s.largestMove(state.Z) })
		bound *= margin
	}
	s.Sweep(func(lo, hi int, _ *cg.Lanes) float64 {
		cg.Times(s.r[lo:hi], s.r[lo:hi], s.inverse[lo:hi])
		return 0
	})
	return Accuracy{Error: bound, Residual: s.largestMove(s.r)}, err
}

// largestMove is max |z|/max(1, |X|), or NaN.
func (s *System) largestMove(z []float64) float64 {
	_, largest := s.Sweep(func(lo, hi int, _ *cg.Lanes) (largest float64) {
		if dense.MaxAbs(s.X[lo:hi]) <= 2 {
			return dense.MaxAbs(z[lo:hi])
		}
		for at := lo; at < hi; at++ {
			largest = max(largest, math.Abs(z[at])/max(1, math.Abs(s.X[at])))
		}
		return largest
	})
	return largest
}
