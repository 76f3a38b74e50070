package graph

import (
	"context"
	"math"
	"slices"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/sparse"
)

// A Kind is one of the two Laplacians.
type Kind int

// The kinds. In both, an isolated node has a zero row.
const (
	Normalized    Kind = iota // D^−½ (D − A) D^−½
	Combinatorial             // D − A
)

// ParseKind reads the field "laplacian", whose default is Normalized.
func ParseKind(name string) (Kind, error) {
	switch name {
	case "", Normalized.String():
		return Normalized, nil
	case Combinatorial.String():
		return Combinatorial, nil
	}
	return 0, fault.New(fault.Invalid, "laplacian", "%s is not a Laplacian; use normalized or combinatorial", fault.Quote(name))
}

func (k Kind) String() string {
	if k == Normalized {
		return "normalized"
	}
	return "combinatorial"
}

// LaplacianBytes is the size of either Laplacian.
func (g *Graph) LaplacianBytes() float64 {
	entries := g.adjacency.Entries() - g.info.SelfLoops + g.N() - g.info.IsolatedNodes
	return 4*float64(g.N()+1) + 12*float64(entries)
}

// Laplacian returns a new, finite, exactly symmetric matrix. The row of an
// isolated node is empty; every other row has its diagonal entry.
func (g *Graph) Laplacian(ctx context.Context, team par.Team, kind Kind) (*sparse.CSR[float64], error) {
	if _, err := memory.Reserve(ctx, g.LaplacianBytes(), "the Laplacian", "send a smaller graph"); err != nil {
		return nil, err
	}
	n := g.N()
	ptr := memory.Make[int32](n + 1)
	for i := range n {
		ptr[i+1] = ptr[i] + g.laplacianRowLength(i)
	}
	l := &sparse.CSR[float64]{Rows: n, Cols: n, Ptr: ptr, Col: memory.Make[int32](int(ptr[n])), Val: memory.Make[float64](int(ptr[n]))}
	team.For(n, rowGrain, func(_, lo, hi int) {
		if ctx.Err() != nil {
			return
		}
		for i := lo; i < hi; i++ {
			if cols, vals := l.Row(i); len(cols) > 0 {
				g.laplacianRow(kind, i, cols, vals)
			}
		}
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return l, nil
}

func (g *Graph) laplacianRowLength(i int) int32 {
	cols, _ := g.adjacency.Row(i)
	neighbours := int32(len(cols))
	if g.info.SelfLoops > 0 {
		if _, loop := slices.BinarySearch(cols, int32(i)); loop {
			neighbours--
		}
	}
	return neighbours + min(neighbours, 1)
}

func (g *Graph) laplacianRow(kind Kind, i int, cols []int32, vals []float64) {
	neighbours, weights := g.adjacency.Row(i)
	diagonal, loop := slices.BinarySearch(neighbours, int32(i))
	after, outward := diagonal, g.degrees[i]
	if loop {
		// Subtracting a heavy loop from the degree would lose the other weights.
		after++
		outward = sum(weights[:diagonal]) + sum(weights[after:])
	}
	copy(cols, neighbours[:diagonal])
	copy(vals, weights[:diagonal])
	cols[diagonal], vals[diagonal] = int32(i), -outward
	copy(cols[diagonal+1:], neighbours[after:])
	copy(vals[diagonal+1:], weights[after:])
	for p, j := range cols {
		if kind == Normalized {
			vals[p] = normalize(vals[p], g.degrees[i], g.degrees[j])
		}
		vals[p] = -vals[p]
	}
}

// normalize is w/√(a·b), the same for (a, b) as for (b, a), also where a·b is out of range.
func normalize(w, a, b float64) float64 {
	if product := a * b; product > 1e-300 && product < 1e300 {
		return w / math.Sqrt(product)
	}
	if a == b {
		return w / a
	}
	return w / math.Sqrt(min(a, b)) / math.Sqrt(max(a, b))
}

// NullVector returns, in a new slice, each node's entry in the unit null vector
// of its own component: 1/√size for Combinatorial, √(degree/volume) for
// Normalized, and 1 at an isolated node.
func (g *Graph) NullVector(kind Kind) []float64 {
	null := memory.Make[float64](g.N())
	degrees := memory.Borrow[float64](g.N())
	defer memory.Return(degrees)
	for c := range g.components.Count {
		members := g.components.Members(c)
		mass := degrees[:len(members)]
		fillOnes(mass)
		if kind == Normalized && len(members) > 1 {
			for p, i := range members {
				mass[p] = g.degrees[i]
			}
		}
		norm := math.Sqrt(sum(mass))
		for p, i := range members {
			null[i] = math.Sqrt(mass[p]) / norm
		}
	}
	return null
}
