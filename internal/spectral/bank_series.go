package spectral

import (
	"context"
	"slices"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/sparse"
)

// bankBatch is the number of degrees whose terms meet the bands in one dense product.
const bankBatch = 12

// A bankPanel applies a series with many bands to a few columns, with one
// recurrence for all bands. A row of terms or of bands is a whole n×width
// matrix in the operator's order, so that mixing them is a dense product.
type bankPanel struct {
	*series
	team         par.Team
	width        int
	coefficients dense.Matrix[float64] // by band, then by degree
	terms, bands dense.Matrix[float64]
}

// applyBank returns the analysis of x, or the synthesis from it.
func (s *series) applyBank(ctx context.Context, team par.Team, x dense.Matrix[float64], synthesis bool) (dense.Matrix[float64], error) {
	const roomy = 256 << 20
	n, bands := x.Rows, len(s.c)
	y, err := borrowResult[float64](ctx, n, resultColumns(x.Cols, bands, synthesis))
	if err != nil || y.Cols == 0 {
		return y, err
	}
	cols, rows := min(x.Cols, y.Cols), bankBatch+2+bands
	p := bankPanel{series: s, team: team, width: sparse.PaddedWidth[float64](min(cols, 8))}
	for p.width > 1 && borrowedBytes[float64](rows, n*p.width) > min(roomy, memory.Limit(ctx)/4) {
		p.width /= 2
	}
	release, err := memory.Reserve(ctx, borrowedBytes[float64](rows, n*p.width)+borrowedBytes[float64](bands, s.order()+1), "the filter bank", "use fewer bands")
	if err != nil {
		return y, err
	}
	defer release()
	scratch := dense.Borrow[float64](rows, n*p.width)
	defer scratch.Return()
	p.coefficients = dense.From(bands, s.order()+1, slices.Concat(s.c...))
	p.terms, p.bands = scratch.View(0, 0, bankBatch+2, scratch.Cols), scratch.View(bankBatch+2, 0, bands, scratch.Cols)
	for j := 0; j < cols && err == nil; j += p.width {
		count := min(p.width, cols-j)
		portion := par.Portion(ctx, float64(j)/float64(cols), float64(j+count)/float64(cols))
		if synthesis {
			err = p.synthesize(portion, y.View(0, j, n, count), x.View(0, j*bands, n, count*bands))
		} else {
			err = p.analyze(portion, y.View(0, j*bands, n, count*bands), x.View(0, j, n, count))
		}
	}
	return y, err
}

func (p *bankPanel) term(slot int) dense.Matrix[float64] {
	return dense.From(p.op.Matrix.N, p.width, p.terms.Row(slot))
}

// analyze keeps Tₖ(M)·x in slot k mod bankBatch, and adds each batch to the bands.
func (p *bankPanel) analyze(ctx context.Context, y, x dense.Matrix[float64]) error {
	term := func(k int) dense.Matrix[float64] { return p.term(k % bankBatch) }
	clear(term(0).Data)
	p.op.Matrix.Gather(p.team, term(0).View(0, 0, x.Rows, x.Cols), x)
	for first := 0; first <= p.order(); first += bankBatch {
		count := min(bankBatch, p.order()+1-first)
		steps := make([]sparse.Step[float64], 0, count)
		for k := max(first, 1); k < first+count; k++ {
			steps = append(steps, ChebyshevStep(k, p.scale(), term))
		}
		if err := p.op.Matrix.Apply(ctx, p.team, steps...); err != nil {
			return err
		}
		dense.Gemm(p.team, dense.Plain, dense.Plain, 1, p.coefficients.View(0, first, p.bands.Rows, count),
			p.terms.View(0, 0, count, p.terms.Cols), float64(min(first, 1)), p.bands)
		par.Report(ctx, filtering, float64(first+count)/float64(p.order()+1))
	}
	p.exchange(y, func(node, local *float64) { *node = *local })
	return nil
}

// synthesize is Clenshaw's recurrence, in which degree k takes in Σᵦ cᵦₖ·xᵦ.
func (p *bankPanel) synthesize(ctx context.Context, y, x dense.Matrix[float64]) error {
	current, other := p.term(bankBatch), p.term(bankBatch+1)
	clear(current.Data)
	clear(other.Data)
	if y.Cols < p.width {
		clear(p.bands.Data)
	}
	p.exchange(x, func(node, local *float64) { *local = *node })
	for end := p.order() + 1; end > 0; end -= bankBatch {
		first := max(end-bankBatch, 0)
		dense.Gemm(p.team, dense.Transposed, dense.Plain, 1, p.coefficients.View(0, first, p.bands.Rows, end-first),
			p.bands, 0, p.terms.View(0, 0, end-first, p.terms.Cols))
		steps := make([]sparse.Step[float64], 0, end-first)
		for k := end - 1; k >= first; k-- {
			twice := float64(min(k+1, 2))
			s := sparse.Step[float64]{Dst: other, X: current, Product: twice * p.scale(), Shift: -twice}
			s.Add = [2]sparse.Addend[float64]{{Gain: -1, Matrix: other}, {Gain: 1, Matrix: p.term(k - first)}}
			steps, current, other = append(steps, s), other, current
		}
		if err := p.op.Matrix.Apply(ctx, p.team, steps...); err != nil {
			return err
		}
		par.Report(ctx, filtering, 1-float64(first)/float64(p.order()+1))
	}
	p.op.Matrix.Scatter(p.team, y, current.View(0, 0, y.Rows, y.Cols))
	return nil
}

// exchange pairs each of the coefficients, which are in node order with their bands side by side, with its place in bands.
func (p *bankPanel) exchange(coefficients dense.Matrix[float64], move func(node, local *float64)) {
	bands := p.bands.Rows
	p.team.For(coefficients.Rows, (1<<14)/coefficients.Cols, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			row := coefficients.Row(int(p.op.Matrix.Order[i]))
			for b := range bands {
				local := p.bands.Row(b)[i*p.width:]
				for f := 0; f*bands < len(row); f++ {
					move(&row[f*bands+b], &local[f])
				}
			}
		}
	})
}
