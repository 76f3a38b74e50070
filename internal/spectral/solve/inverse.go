package solve

import (
	"context"
	"math"

	"github.com/eigenserve/eigenserve/internal/linalg/cg"
	"github.com/eigenserve/eigenserve/internal/linalg/dense"
	"github.com/eigenserve/eigenserve/internal/linalg/laplace"
	"github.com/eigenserve/eigenserve/internal/spectral/basis"
	"github.com/eigenserve/eigenserve/internal/work/memory"
	"github.com/eigenserve/eigenserve/internal/work/par"
)

// Tikhonov sets dst, which may be the finite b, to (I + tau·L)⁻¹·b for tau > 0. It aims at a relative residual of tolerance, and returns
// the true one, ε, which rounding may leave higher, even +Inf. Each column is within ε·‖b‖ of the exact result.
func Tikhonov(ctx context.Context, team par.Team, src basis.Source, dst, b dense.Matrix[float64], tau, tolerance float64) (float64, error) {
	return invert(ctx, team, src, dst, b, tolerance, func(c *circuit) inversion {
		return inversion{shift: c.ground(tau), fraction: c.ground(tau), nullGain: 1}
	})
}

// Pseudoinverse is like Tikhonov for L⁺·b. Each column is within ε·‖L⁺‖·‖b‖ of the exact result, unless that overflows.
func Pseudoinverse(ctx context.Context, team par.Team, src basis.Source, dst, b dense.Matrix[float64], tolerance float64) (float64, error) {
	return invert(ctx, team, src, dst, b, tolerance, func(c *circuit) inversion {
		fraction, exponent := c.conductance(1)
		return inversion{fraction: fraction, exponent: exponent}
	})
}

// An inversion is fraction·2^exponent·(L + shift·I)⁻¹ in the network's units, but multiplies L's null space by nullGain.
// That part never enters the solver, so a tiny shift costs no accuracy.
type inversion struct {
	shift, fraction, nullGain float64
	exponent                  int
}

func invert(ctx context.Context, team par.Team, src basis.Source, dst, b dense.Matrix[float64], tolerance float64,
	choose func(*circuit) inversion,
) (float64, error) {
	const (
		top = 1 << laplace.Top // Currents of this size make potentials near 1.
		// For the scalings and the two projections on the null space, whose sums are compensated.
		rounding = 0x1p-48
	)
	residual, err := eachPanel(ctx, team, src, b.Cols, func(p *panel, arena *memory.Arena) func() (float64, error) {
		g, currents, weight := choose(p.circuit), p.NewArray(), []float64(nil)
		if src.Laplacian().Mass != nil {
			weight = p.NewArray()
		}
		before, after := newNullSpace(p, arena), newNullSpace(p, arena)
		return func() (float64, error) {
			unit, high := p.limits(b)
			for c := range unit {
				unit[c] = powerOfTwoNear(max(-unit[c], high[c], 0))
			}
			columns := p.Columns
			p.eachColumn(p.Columns, func(c, lo, hi int) {
				values, stride, unit := p.column(b, c), b.Stride, unit[min(c, p.count-1)]
				for i, node := range p.Order[lo:hi] {
					currents[(lo+i)*columns+c] = values[int(node)*stride] / unit
				}
			})
			before.measure(currents)
			p.eachColumn(p.Columns, func(c, lo, hi int) {
				at, component, shift := lo*columns+c, p.component[lo:hi], g.shift
				currents, ground, means := currents[at:], p.Ground[at:], before.of(c)
				for i, root := range p.root[lo:hi] {
					currents[i*columns] = (currents[i*columns] - means[component[i]].total*root) * top * root
					ground[i*columns] = shift * root * root
					if weight != nil {
						weight[at+i*columns] = 1 / (top * root)
					}
				}
			})
			residual, err := p.Drive(currents, weight, tolerance-min(rounding, tolerance/2))
			if err != nil {
				return 0, err
			}
			if weight != nil {
				p.Matrix(p.X).ScaleFrom(p.Matrix(p.X), p.root)
			}
			after.measure(p.X)
			var gain, rest cg.Lanes // Their product may be out of range.
			for c := range p.count {
				fraction, exponent := math.Frexp(g.fraction)
				exponent += g.exponent - laplace.Top + math.Ilogb(unit[c])
				gain[c], rest[c] = math.Ldexp(fraction, exponent/2), math.Ldexp(1, exponent-exponent/2)
			}
			p.eachColumn(p.count, func(c, lo, hi int) {
				x, component, given, stray := p.X[lo*columns+c:], p.component[lo:hi], before.of(c), after.of(c)
				gain, rest, kept := gain[c], rest[c], g.nullGain*unit[c]
				for i, root := range p.root[lo:hi] {
					x[i*columns] = (x[i*columns]-stray[component[i]].total*root)*gain*rest + given[component[i]].total*root*kept
				}
			})
			p.eachColumn(p.count, func(c, lo, hi int) {
				values, stride, x := p.column(dst, c), dst.Stride, p.X[c:]
				for i, row := range p.row[lo:hi] {
					values[(lo+i)*stride] = x[int(row)*columns]
				}
			})
			return residual, nil
		}
	})
	if math.IsNaN(residual) {
		residual = math.Inf(1)
	}
	return residual + rounding, err
}

// A nullSpace holds the projection of a panel on the null vectors of L, which are root within each component.
type nullSpace struct {
	*panel
	moments []sum // by column, and then by component
	shares  []sum // by task, and then by column
}

func newNullSpace(p *panel, arena *memory.Arena) *nullSpace {
	return &nullSpace{p, memory.Alloc[sum](arena, len(p.masses), p.Columns), memory.Alloc[sum](arena, len(p.within), p.Columns)}
}

// of returns a column's multiple of root in each component.
func (n *nullSpace) of(c int) []sum { return n.moments[c*len(n.masses):][:len(n.masses)] }

// measure leaves a task's rows to the thread that has them in its cache, if they lie within one component.
func (n *nullSpace) measure(x []float64) {
	columns := n.Columns
	n.Team.ForHome(n.Rows, rowGrain, func(_, lo, hi int) {
		for c := 0; c < columns && n.within[lo/rowGrain]; c++ {
			n.shares[lo/rowGrain*columns+c] = moment(n.root[lo:hi], x[lo*columns+c:], columns)
		}
	})
	clear(n.moments)
	for task, within := range n.within {
		for c := range columns {
			moments, lo := n.of(c), task*rowGrain
			if within {
				moments[n.component[lo]].add(n.shares[task*columns+c].total)
				continue
			}
			for row := lo; row < min(lo+rowGrain, n.Rows); row++ {
				moments[n.component[row]].add(n.root[row] * x[row*columns+c])
			}
		}
	}
	for at := range n.moments {
		n.moments[at].total /= n.masses[at%len(n.masses)].total
	}
}

// moment is Σ root·x. It takes eight rows a step, in pairs, since each compensated step waits for the last.
func moment(root, x []float64, stride int) (s sum) {
	at := 0
	for ; len(root) >= 8; root, at = root[8:], at+8*stride {
		pair := func(i int) float64 { return root[i]*x[at+i*stride] + root[i+1]*x[at+(i+1)*stride] }
		s.add((pair(0) + pair(2)) + (pair(4) + pair(6)))
	}
	for i, r := range root {
		s.add(r * x[at+i*stride])
	}
	return s
}

// A sum is compensated, after Kahan, so its error does not grow with the number of terms.
type sum struct{ total, lost float64 }

func (s *sum) add(term float64) {
	term += s.lost
	total := s.total + term
	s.total, s.lost = total, term-(total-s.total)
}
