package spectral

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/graph/graphtest"
	"github.com/eigenserve/eigenserve/internal/kernel/kerneltest"
	"github.com/eigenserve/eigenserve/internal/numtest"
	"github.com/eigenserve/eigenserve/internal/par"
)

var bothLaplacians = []graph.Kind{graph.Normalized, graph.Combinatorial}

// succeeds unwraps a result, for calls that a test expects no error from.
func succeeds[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// reweighted draws each weight as 10^x, with x uniform from −decades to decades.
func reweighted(e numtest.Edges, seed uint64, decades float64) numtest.Edges {
	rng := rand.New(rand.NewPCG(seed, 3))
	e = e.Scaled(1)
	for i := range e.Weight {
		e.Weight[i] = math.Pow(10, decades*(2*rng.Float64()-1))
	}
	return e
}

// bridged joins copies of e in a row by edges of the given weight.
func bridged(e numtest.Edges, copies int, weight float64) numtest.Edges {
	all := numtest.Union(slices.Repeat([]numtest.Edges{e}, copies)...)
	for i := 1; i < copies; i++ {
		all.Add(i*e.N-1, i*e.N, weight)
	}
	return all
}

func hardGraphs() map[string]numtest.Edges {
	random, looped := numtest.RandomGraph(1, 130, 500), numtest.Cycle(70)
	for i := range 35 {
		looped.Add(i, i, 1e12)
	}
	graphs := map[string]numtest.Edges{
		"edgeless":     {N: 5},
		"one node":     {N: 1},
		"torus":        numtest.Torus(12, 12),
		"hypercube":    numtest.Hypercube(7),
		"tree":         numtest.Tree(121, 3),
		"random":       random,
		"tiny weights": random.Scaled(1e-150),
		"huge weights": random.Scaled(1e150),
		"mixed":        reweighted(random, 1, 150),
		"graded":       reweighted(numtest.Path(150), 2, 10),
		"graded star":  reweighted(numtest.Star(100), 3, 8),
		"heavy loops":  looped,
		"disconnected": numtest.Union(numtest.Star(70), numtest.Edges{N: 2}, numtest.Cycle(8), numtest.Star(70), numtest.Path(2)).Shuffled(1),
		"mixed scales": numtest.Union(numtest.Cycle(9).Scaled(1e-150), numtest.Grid(9, 9).Scaled(1e150), numtest.Path(4)),
	}
	for _, n := range []int{3, 4, 33, 34, 67} {
		graphs[fmt.Sprint("path ", n)], graphs[fmt.Sprint("cycle ", n)] = numtest.Path(n-1), numtest.Cycle(n)
		graphs[fmt.Sprint("star ", n)], graphs[fmt.Sprint("complete ", n)] = numtest.Star(n), numtest.Complete(n)
		graphs[fmt.Sprint("barbell ", n)] = numtest.Barbell(n)
	}
	for _, weight := range []float64{1e-9, 1e-12, 1e-15, 1e-150} {
		graphs[fmt.Sprint("bridges of ", weight)] = bridged(numtest.Complete(4), 25, weight)
	}
	return graphs
}

func oneNorm(a dense.Matrix[float64]) (norm float64) {
	for i := range a.Rows {
		sum := 0.0
		for _, value := range a.Row(i) {
			sum += math.Abs(value)
		}
		norm = max(norm, sum)
	}
	return norm
}

// lapackRatios returns ‖L − UΛUᵀ‖/(‖L‖·n·ulp) and ‖UᵀU − I‖/(n·ulp).
func lapackRatios(team par.Team, l dense.Matrix[float64], values []float64, u dense.Matrix[float64]) (residual, orthogonality float64) {
	n, norm, work := l.Rows, max(oneNorm(l), math.SmallestNonzeroFloat64), u.Clone()
	for i := range n {
		for j, value := range values {
			work.Row(i)[j] *= value
		}
	}
	dense.Gemm(team, dense.Plain, dense.Transposed, -1, work, u, 1, l)
	dense.Gemm(team, dense.Transposed, dense.Plain, 1, u, u, 0, work)
	for i := range n {
		work.Row(i)[i]--
	}
	unit := float64(n) * numtest.Eps
	return oneNorm(l) / norm / unit, oneNorm(work) / unit
}

// checkFullBasis holds a graph's basis to LAPACK's threshold and to the conventions.
func checkFullBasis(t *testing.T, team par.Team, g *graph.Graph, kind graph.Kind) *Basis {
	t.Helper()
	b := succeeds(Decompose(t.Context(), team, g, kind))
	u, values := succeeds(b.Vectors(t.Context(), team)), b.Values()
	residual, orthogonality := lapackRatios(team, succeeds(g.Laplacian(t.Context(), team, kind)).Dense(), values, u)
	t.Logf("%v: LAPACK's ratios are %.2g and %.2g", kind, residual, orthogonality)
	numtest.AtMost(t, "‖L − UΛUᵀ‖/(‖L‖·n·ulp)", residual, 50)
	numtest.AtMost(t, "‖UᵀU − I‖/(n·ulp)", orthogonality, 50)
	numtest.AtMost(t, "Residual", succeeds(Residual(t.Context(), team, g, kind, values, u)), 2e-12)

	components := g.Components()
	if nulls := components.Count; !slices.IsSorted(values) || values[0] != 0 || values[nulls-1] != 0 || nulls < g.N() && values[nulls] == 0 {
		t.Errorf("the eigenvalues must ascend from exactly %d zeros: %v", nulls, values)
	}
	if kind == graph.Normalized {
		numtest.AtMost(t, "λmax", values[g.N()-1], 2)
	}
	for i, want := range g.NullVector(kind) {
		if got := u.At(i, int(components.Of[i])); got != want {
			t.Fatalf("node %d has %v in its null vector, want %v", i, got, want)
		}
	}

	x, want := numtest.Random[float64](1, g.N(), 3), dense.New[float64](g.N(), 3)
	dense.Gemm(team, dense.Transposed, dense.Plain, 1, u, x, 0, want)
	numtest.AtMost(t, "error of Transform", numtest.MaxDiff(succeeds(b.Transform(t.Context(), team, x)).Data, want.Data), 1e-12)
	numtest.AtMost(t, "error of Inverse", numtest.MaxDiff(succeeds(b.Inverse(t.Context(), team, want)).Data, x.Data), 1e-12)
	return b
}

func TestBasisMeetsLAPACKsThreshold(t *testing.T) {
	team := par.NewTeam(3)
	kerneltest.EachSet(t, func(t *testing.T) {
		for name, edges := range hardGraphs() {
			t.Run(name, func(t *testing.T) {
				for _, kind := range bothLaplacians {
					checkFullBasis(t, team, graphtest.Build(t, edges), kind)
				}
			})
		}
	})
}
