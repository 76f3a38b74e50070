package eigen

import (
	"context"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/kernel"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
)

// reducesDirectly reports whether a matrix skips the band. Going straight to a
// tridiagonal passes over the matrix once for each column, which is the faster
// way while the matrix stays in the cache, and leaves no Q₂ to apply.
// The smallest matrices are a band already.
func reducesDirectly(n int) bool { return band+1 < n && n <= tuning.direct }

const slab = kernel.SlabRows

// A directReduction applies H = I − vvᵀ for one column after another:
//
//	H·A·H = A − v·wᵀ − w·vᵀ,  w = Av − ½(vᵀAv)·v.
//
// As in a reduction, each update shares a pass with the next product.
type directReduction struct {
	slabs   []matrix  // the upper triangle
	v, w, y []float64 // the update that is due, and room for the next w
	columns matrix    // the current panel's reflectors, as rows
	storage []float64
}

func newDirectReduction(a *triangle) *directReduction {
	size := roundUp(a.n, slab)
	r := &directReduction{slabs: make([]matrix, size/slab), storage: memory.Borrow[float64](size*(size+slab)/2 + (band+3)*size)}
	free := r.storage
	clear(free)
	take := func(rows, cols int) (m matrix) {
		m, free = dense.From(rows, cols, free[:rows*cols]), free[rows*cols:]
		return m
	}
	r.v, r.w, r.y, r.columns = take(1, size).Data, take(1, size).Data, take(1, size).Data, take(band, size)
	for s := range r.slabs {
		first := s * slab
		source := columnRange(a.rows(first/band, first, min(size, a.end(first/band))), first%band, first%band+slab)
		r.slabs[s] = take(slab, size-first)
		dense.Transpose(par.Serial, columnRange(r.slabs[s], 0, source.Rows), source)
	}
	return r
}

// reduceDirectly returns the tridiagonal Q₁ᵀ·a·Q₁ and the factors of Q₁, which take over a's storage.
func reduceDirectly(ctx context.Context, a *triangle) (tridiagonal, []blockReflector, error) {
	r := newDirectReduction(a)
	defer memory.Return(r.storage)
	t := tridiagonal{diagonal: make([]float64, a.n), off: make([]float64, a.n-1)}
	reflectors := make([]blockReflector, ceilDiv(a.n-1, band))
	for k := range reflectors {
		if ctx.Err() != nil {
			return tridiagonal{}, nil, context.Cause(ctx)
		}
		first := k * band
		clear(r.columns.Data)
		for j := first; j < min(first+band, a.n-1); j++ {
			u, row := r.columns.Row(j-first), r.finishRow(j)
			copy(u[j+1:], row[1:])
			t.diagonal[j], t.off[j] = row[0], makeReflector(u[j+1:])
			r.updateAndMultiply(j+1, u)
		}
		q := blockReflector{first: first, v: a.rows(k, first, a.n), t: dense.New[float64](band, band)}
		dense.Transpose(par.Serial, q.v, columnRange(r.columns, first, a.n))
		q.formTriangle()
		reflectors[k] = q
		par.Report(ctx, "reducing to a tridiagonal", float64(k+1)/float64(len(reflectors)))
	}
	t.diagonal[a.n-1] = r.finishRow(a.n - 1)[0]
	return t, reflectors, nil
}

// finishRow updates row j and returns it from its diagonal on.
func (r *directReduction) finishRow(j int) []float64 {
	first, row := j/slab*slab, r.slabs[j/slab].Row(j%slab)
	kernel.Axpy(-r.v[j], r.w[first:], row)
	kernel.Axpy(-r.w[j], r.v[first:], row)
	return row[j-first:]
}

// updateAndMultiply updates the rows from j on, and makes u's update the one that is due.
// Earlier rows of the first slab are spoilt, and are zero in u.
func (r *directReduction) updateAndMultiply(j int, u []float64) {
	first := j / slab
	clear(r.y[first*slab:])
	for s := first; s < len(r.slabs); s++ {
		at := s
		if j%2 == 1 { // Going to and fro meets first what the cache still holds.
			at = first + len(r.slabs) - 1 - s
		}
		kernel.UpdateSlab(r.slabs[at].Data, r.v[at*slab:], r.w[at*slab:], u[at*slab:], r.y[at*slab:])
	}
	u, y := u[first*slab:], r.y[first*slab:]
	kernel.Axpy(-0.5*kernel.Dot(u, y), u, y)
	copy(r.v[first*slab:], u)
	r.w, r.y = r.y, r.w
}
