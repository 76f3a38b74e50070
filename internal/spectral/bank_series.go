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
const bankBatch = 6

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
	n, bands := x.Rows, len(s.c)
	y, err := borrowResult[float64](ctx, n, resultColumns(x.Cols, bands, synthesis))
	if err != nil {
		return y, err
	}
	release, err := memory.Reserve(ctx, borrowedBytes[float64](bands, s.order()+1), "the filter bank", "use fewer bands")
	if err != nil {
		return y, err
	}
	defer release()
	coefficients, terms := dense.From(bands, s.order()+1, slices.Concat(s.c...)), bankBatch+2
	return y, s.op.Matrix.EachPanel(ctx, team, min(x.Cols, y.Cols), terms+bands, func(ctx context.Context, team par.Team, j, cols int) {
		p := bankPanel{series: s, team: team, width: sparse.PaddedWidth[float64](cols), coefficients: coefficients}
		scratch := dense.Borrow[float64](terms+bands, n*p.width)
		defer scratch.Return()
		p.terms, p.bands = scratch.View(0, 0, terms, scratch.Cols), scratch.View(terms, 0, bands, scratch.Cols)
		if synthesis {
			p.synthesize(ctx, y.View(0, j, n, cols), x.View(0, j*bands, n, cols*bands))
		} else {
			p.analyze(ctx, y.View(0, j*bands, n, cols*bands), x.View(0, j, n, cols))
		}
	})
}

func (p *bankPanel) term(slot int) dense.Matrix[float64] {
	return dense.From(p.op.Matrix.N, p.width, p.terms.Row(slot))
}

// analyze keeps Tₖ(M)·x in slot k mod bankBatch, and adds each batch to the bands.
func (p *bankPanel) analyze(ctx context.Context, y, x dense.Matrix[float64]) {
	term := func(k int) dense.Matrix[float64] { return p.term(k % bankBatch) }
	clear(term(0).Data)
	p.op.Matrix.Gather(p.team, term(0).View(0, 0, x.Rows, x.Cols), x)
	for first := 0; first <= p.order(); first += bankBatch {
		count := min(bankBatch, p.order()+1-first)
		steps := make([]sparse.Step[float64], 0, count)
		for k := max(first, 1); k < first+count; k++ {
			steps = append(steps, ChebyshevStep(k, p.scale(), term))
		}
		if p.op.Matrix.Apply(ctx, p.team, steps...) != nil {
			return
		}
		dense.Gemm(p.team, dense.Plain, dense.Plain, 1, p.coefficients.View(0, first, p.bands.Rows, count),
			p.terms.View(0, 0, count, p.terms.Cols), float64(min(first, 1)), p.bands)
		par.Report(ctx, filtering, float64(first+count)/float64(p.order()+1))
	}
	p.exchange(y, false)
}

// synthesize is Clenshaw's recurrence, in which degree k takes in Σᵦ cᵦₖ·xᵦ.
func (p *bankPanel) synthesize(ctx context.Context, y, x dense.Matrix[float64]) {
	current, other := p.term(bankBatch), p.term(bankBatch+1)
	clear(current.Data)
	clear(other.Data)
	p.exchange(x, true)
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
		if p.op.Matrix.Apply(ctx, p.team, steps...) != nil {
			return
		}
		par.Report(ctx, filtering, 1-float64(first)/float64(p.order()+1))
	}
	p.op.Matrix.Scatter(p.team, y, current.View(0, 0, y.Rows, y.Cols))
}

// exchange copies coefficients, which are in node order with their bands side
// by side, into bands or out of it. A block of rows is turned in the cache.
func (p *bankPanel) exchange(coefficients dense.Matrix[float64], inward bool) {
	bands := p.bands.Rows
	p.team.For(coefficients.Rows, (1<<12)/(bands*p.width), func(_, lo, hi int) {
		block := dense.Borrow[float64](hi-lo, bands*p.width)
		defer block.Return()
		rows, nodes := block.View(0, 0, hi-lo, coefficients.Cols), p.op.Matrix.Order[lo:]
		mixed, apart := dense.From((hi-lo)*p.width, bands, block.Data), p.bands.View(0, lo*p.width, bands, (hi-lo)*p.width)
		if !inward {
			dense.Transpose(par.Serial, mixed, apart)
			rows.ScatterTo(coefficients, nodes)
			return
		}
		if rows.Cols < block.Cols {
			clear(block.Data)
		}
		rows.GatherFrom(coefficients, nodes)
		dense.Transpose(par.Serial, apart, mixed)
	})
}
