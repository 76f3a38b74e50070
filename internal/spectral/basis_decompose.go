package spectral

import (
	"cmp"
	"context"
	"unsafe"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/eigen"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
)

const (
	decomposing          = "the full eigendecomposition"
	insteadOfDecomposing = "ask for k eigenpairs, or filter with the method chebyshev"
	forming              = "writing out the eigenvectors"
	insteadOfForming     = "ask for k of them"

	// Up to this many nodes, a component's vectors are smaller written out than factored.
	largestFormedAtOnce = 64
	// columnsAtOnce bounds the scratch of steps that cannot work in place.
	columnsAtOnce = 256
)

// Decompose returns the full basis. Large components stay factored: see Form.
func Decompose(ctx context.Context, team par.Team, g *graph.Graph, kind graph.Kind) (*Basis, error) {
	kept, scratch := decomposeBytes(team, g)
	// One reservation for the whole, so that a refusal names all that is needed.
	release, err := memory.Reserve(ctx, kept+scratch, decomposing, insteadOfDecomposing)
	if err != nil {
		return nil, err
	}
	release()
	if _, err = memory.Reserve(ctx, kept, decomposing, insteadOfDecomposing); err != nil {
		return nil, err
	}
	if release, err = memory.Reserve(ctx, scratch, decomposing, insteadOfDecomposing); err != nil {
		return nil, err
	}
	defer release()
	parts, err := newDenseSolver(g, kind).solveAll(ctx, team)
	if err != nil {
		return nil, err
	}
	return basisOf(ctx, team, g, kind, parts, g.N(), Smallest)
}

// DecomposeBytes is the memory that Decompose reserves before it starts. An
// eigenvalue that is repeated m times, m > 32, later adds about 16·n·m.
func DecomposeBytes(g *graph.Graph) float64 {
	kept, scratch := decomposeBytes(par.Serial, g)
	return kept + scratch
}

func decomposeBytes(team par.Team, g *graph.Graph) (kept, scratch float64) {
	components, largest, small := g.Components(), 0, 0
	for c := range components.Count {
		n := len(components.Members(c))
		kept += componentBytes(n)
		if largest = max(largest, n); n <= largestFormedAtOnce {
			small = max(small, n)
		}
	}
	scratch = factoredScratch(team, largest, min(largest, largestSmallGroup)) + 9*largestSmallGroup*float64(largest)
	if small > 1 {
		scratch += float64(min(team.Size(), components.Count)) * (eigen.Bytes(small) + factoredScratch(par.Serial, small, small))
	}
	return kept, scratch + g.LaplacianBytes() + 128*float64(g.N())
}

// componentBytes is the size of the part for a component of n nodes, without large groups.
func componentBytes(n int) float64 {
	overhead := float64(unsafe.Sizeof(part{})) + 32*float64(n)
	if n <= largestFormedAtOnce {
		return overhead + 9*float64(n*n)
	}
	return overhead + eigen.Bytes(n) + 8*largestSmallGroup*float64(n)
}

// factoredScratch bounds the scratch for applying a factored part of n nodes to so many columns.
func factoredScratch(team par.Team, n, cols int) float64 {
	return eigen.ScratchBytes(team, n, cols) + 9*float64(n)*float64(min(cols, columnsAtOnce))
}

// DecomposeCost is the rough seconds of one core that Decompose takes.
func DecomposeCost(g *graph.Graph) (seconds float64) {
	components := g.Components()
	for c := range components.Count {
		seconds += eigen.Cost(len(components.Members(c)))
	}
	return seconds
}

// A denseSolver finds all the pairs of single components. It is safe for concurrent use.
type denseSolver struct {
	graph *graph.Graph
	kind  graph.Kind
	null  []float64
	local []int32 // each node's place in its component
}

func newDenseSolver(g *graph.Graph, kind graph.Kind) *denseSolver {
	s := &denseSolver{graph: g, kind: kind, null: g.NullVector(kind), local: make([]int32, g.N())}
	components := g.Components()
	for place, node := range components.Order {
		s.local[node] = int32(place) - components.Start[components.Of[node]]
	}
	return s
}

// solveAll solves small components side by side, and then each large one on all threads.
func (s *denseSolver) solveAll(ctx context.Context, team par.Team) ([]part, error) {
	const smallPerTask = 8
	components := s.graph.Components()
	parts, errs := make([]part, components.Count), make([]error, team.Size())
	quiet := par.WithProgress(ctx, func(string, float64) {})
	team.For(len(parts), smallPerTask, func(worker, lo, hi int) {
		for c := lo; c < hi && errs[worker] == nil; c++ {
			if len(components.Members(c)) <= largestFormedAtOnce {
				parts[c], errs[worker] = s.solve(quiet, par.Serial, c)
			}
		}
	})
	err, total, done := cmp.Or(errs...), DecomposeCost(s.graph), 0.0
	for c := 0; c < len(parts) && err == nil; c++ {
		n := len(components.Members(c))
		if n > largestFormedAtOnce {
			parts[c], err = s.solve(par.Portion(ctx, done/total, (done+eigen.Cost(n))/total), team, c)
		}
		done += eigen.Cost(n)
	}
	return parts, cmp.Or(err, context.Cause(ctx))
}

// solve returns all the canonical pairs of a component. The caller reserves
// componentBytes, factoredScratch and the component's Laplacian.
func (s *denseSolver) solve(ctx context.Context, team par.Team, component int) (part, error) {
	p := part{component: component, nodes: s.graph.Components().Members(component)}
	if len(p.nodes) == 1 {
		p.values, p.vectors = []float64{0}, dense.From(1, 1, []float64{1})
		return p, nil
	}
	l := s.graph.ComponentLaplacian(team, s.kind, component, s.local)
	values, solved, err := eigen.Decompose(par.Portion(ctx, 0, 0.95), team, l)
	if err != nil {
		return part{}, err
	}
	if err := limitValues(values, s.kind); err != nil {
		return part{}, err
	}
	largest := dense.MaxAbs(l.Val)
	p.values, p.tolerance = values, groupTolerance(s.graph.N(), largest)
	if err = s.factor(par.Portion(ctx, 0.95, 1), team, &p, solved, largest); err != nil {
		return part{}, err
	}
	if len(p.nodes) <= largestFormedAtOnce {
		p.vectors, err = p.factored.form(ctx, team)
		p.factored = nil
	}
	return p, err
}

// nullOn returns the null vector of the component with the given nodes.
func (s *denseSolver) nullOn(nodes []int32) []float64 {
	null := make([]float64, len(nodes))
	for i, node := range nodes {
		null[i] = s.null[node]
	}
	return null
}

// limitValues holds ascending eigenvalues to the Laplacian's range.
func limitValues(values []float64, kind graph.Kind) error {
	for i := len(values) - 1; kind == graph.Normalized && i >= 0 && values[i] > 2; i-- {
		values[i] = 2
	}
	if !dense.AllFinite(values) {
		return fault.New(fault.Overflow, "graph", "the largest eigenvalue is beyond the range of float64; scale the weights down")
	}
	return nil
}
