package gnn

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/sparse"
	"github.com/eigenserve/eigenserve/internal/spectral"
)

// An operatorKey names one of the matrices that PyG derives from the adjacency A.
type operatorKey struct {
	kind      operatorKind
	fill      float64 // the weight of the loop that a node without one gets
	lambdaMax float64 // of a Laplacian; 0 stands for twice the largest degree of each graph
}

type operatorKind string

// The Laplacians L ignore loops, and their operator is 2L/λmax − I.
const (
	rawAdjacency       operatorKind = "adjacency"     // A
	gcnAdjacency       operatorKind = "gcn"           // D^-½ A D^-½, after loops are filled in
	symmetricLaplacian operatorKind = "sym"           // I − D^-½ A D^-½
	walkLaplacian      operatorKind = "rw"            // I − A D⁻¹
	plainLaplacian     operatorKind = "combinatorial" // D − A
)

// A propagator is an operator in the form that products need.
type propagator[T dense.Float] struct {
	*sparse.Local[T]
	order *ordering
}

func (s *propagator[T]) Bytes() int64 { return s.Local.Bytes() + 4*int64(s.N) }

// adjacency reads the arguments that choose an adjacency operator.
func (b *binder[T]) adjacency() operatorKey {
	switch {
	case !or(b.Normalize, true):
		return b.operator(operatorKey{kind: rawAdjacency})
	case !or(b.AddSelfLoops, true):
		return b.operator(operatorKey{kind: gcnAdjacency})
	case or(b.Improved, false):
		return b.operator(operatorKey{kind: gcnAdjacency, fill: 2})
	}
	return b.operator(operatorKey{kind: gcnAdjacency, fill: 1})
}

// operator records that the model needs key.
func (b *binder[T]) operator(key operatorKey) operatorKey {
	b.needsNodes()
	if !slices.Contains(b.network.operators, key) {
		b.network.operators = append(b.network.operators, key)
	}
	return key
}

// loadOperators fetches the operators, and lets those in equal orders share one ordering.
func (p *plan[T]) loadOperators(keys []operatorKey) error {
	var last *ordering
	for _, key := range keys {
		s, err := p.loadOperator(key)
		if err != nil {
			return err
		}
		if last == nil || !slices.Equal(last.node, s.order.node) {
			last = s.order
		}
		p.operators[key] = &propagator[T]{s.Local, last}
	}
	return nil
}

func (p *plan[T]) loadOperator(key operatorKey) (*propagator[T], error) {
	a := p.src.Graph().Adjacency()
	if key.kind == plainLaplacian && key.lambdaMax == 0 && p.batch.graphs() > 1 {
		return newPropagator[T](p.ctx, p.team, a, key, p.batch) // It depends on more than the graph.
	}
	name := fmt.Sprintf("gnn/%s/%g/%g/%s", key.kind, key.fill, key.lambdaMax, dtypeOf[T]())
	cached, err := p.src.Derived(p.ctx, name, func(ctx context.Context, team par.Team) (spectral.Sized, error) {
		return newPropagator[T](ctx, team, a, key, wholeGraph(a.Rows))
	})
	if err != nil {
		return nil, err
	}
	return cached.(*propagator[T]), nil
}

func newPropagator[T dense.Float](ctx context.Context, team par.Team, a *sparse.CSR[float64], key operatorKey, graphs *batch) (*propagator[T], error) {
	const what, instead = "the layer's operator", "use a smaller graph"
	n, entries := a.Rows, a.Entries()+a.Rows
	if entries > sparse.MaxEntries {
		return nil, fault.New(fault.TooLarge, "graph", "its operator takes %d entries, and the limit is %d", entries, sparse.MaxEntries)
	}
	release, err := memory.Reserve(ctx, float64(4+dense.SizeOf[T]())*float64(entries)+36*float64(n), what, instead)
	if err != nil {
		return nil, err
	}
	defer release()
	local, err := sparse.Localize(ctx, team, rescaled[T](team, a, key.factors(a, graphs)))
	if err != nil {
		return nil, err
	}
	if _, err := memory.Reserve(ctx, 4*float64(n), what, instead); err != nil {
		return nil, err
	}
	order := &ordering{node: local.Order, place: memory.Make[int32](n)}
	for row, node := range order.node {
		order.place[node] = int32(row)
	}
	return &propagator[T]{local, order}, nil
}

// factors describe an operator: entry (i, j) is left[i]·Aᵢⱼ·right[j], but for the diagonal.
type factors struct{ left, right, diagonal []float64 }

func (key operatorKey) factors(a *sparse.CSR[float64], graphs *batch) factors {
	n := a.Rows
	f := factors{make([]float64, n), make([]float64, n), make([]float64, n)}
	degree, loop := f.right, f.diagonal // Each is read before it is overwritten.
	for i := range n {
		cols, weights := a.Row(i)
		for k, j := range cols {
			if int(j) == i {
				loop[i] = weights[k]
			} else {
				degree[i] += weights[k]
			}
		}
	}
	largest := make([]float64, graphs.graphs())
	for i, d := range degree {
		largest[graphs.of(i)] = max(largest[graphs.of(i)], d)
	}
	for i := range n {
		f.left[i], f.right[i], f.diagonal[i] = key.node(degree[i], loop[i], largest[graphs.of(i)])
	}
	return f
}

// node returns the factors of a node from its degree without the loop, its
// loop, and the largest such degree in its graph.
func (key operatorKey) node(degree, loop, largest float64) (left, right, diagonal float64) {
	gain := 2 / key.lambdaMax
	switch key.kind {
	case gcnAdjacency:
		loop = cmp.Or(loop, key.fill)
		root := quotient(1, math.Sqrt(degree+loop))
		return root, root, quotient(loop, degree+loop)
	case symmetricLaplacian:
		root := quotient(1, math.Sqrt(degree))
		return -gain * root, root, gain - 1
	case walkLaplacian:
		return -gain, quotient(1, degree), gain - 1
	case plainLaplacian:
		if key.lambdaMax == 0 {
			gain = quotient(1, largest)
		}
		return -gain, 1, gain*degree - 1
	}
	return 1, 1, loop
}

// quotient is x/y, or 0 if y is.
func quotient(x, y float64) float64 {
	if y == 0 {
		return 0
	}
	return x / y
}

// rescaled returns the operator that f makes of a, with every diagonal entry stored.
func rescaled[T dense.Float](team par.Team, a *sparse.CSR[float64], f factors) *sparse.CSR[T] {
	s := &sparse.CSR[T]{Rows: a.Rows, Cols: a.Rows, Ptr: make([]int32, a.Rows+1)}
	for i := range a.Rows {
		cols, _ := a.Row(i)
		s.Ptr[i+1] = s.Ptr[i] + int32(len(cols))
		if _, looped := slices.BinarySearch(cols, int32(i)); !looped {
			s.Ptr[i+1]++
		}
	}
	s.Col, s.Val = memory.Make[int32](int(s.Ptr[a.Rows])), memory.Make[T](int(s.Ptr[a.Rows]))
	team.For(a.Rows, 1<<12, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			cols, weights := a.Row(i)
			newCols, values := s.Row(i)
			middle, gap := 0, len(newCols)-len(cols)
			for k, j := range cols {
				if int(j) < i {
					middle++
				}
				at := k
				if int(j) > i {
					at += gap
				}
				newCols[at], values[at] = j, T(f.left[i]*(weights[k]*f.right[j]))
			}
			newCols[middle], values[middle] = int32(i), T(f.diagonal[i])
		}
	})
	return s
}
