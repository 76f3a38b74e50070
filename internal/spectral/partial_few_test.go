package spectral

import (
	"fmt"
	"slices"
	"testing"

	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/graph/graphtest"
	"github.com/eigenserve/eigenserve/internal/numtest"
	"github.com/eigenserve/eigenserve/internal/par"
)

// windmill joins a hub to all nodes of many copies of a blade.
func windmill(blade numtest.Edges, copies int) numtest.Edges {
	return withHub(numtest.Union(slices.Repeat([]numtest.Edges{blade}, copies)...))
}

// With few distinct eigenvalues, some pairs are exact before others have shown at all.
func TestPartialWhenTheKrylovSpaceRunsOut(t *testing.T) {
	lightLeaf := numtest.Union(numtest.Star(400), numtest.Path(1))
	lightLeaf.Add(0, 400, 0.9)
	for name, edges := range map[string]numtest.Edges{
		"windmill":   windmill(numtest.Complete(3), 100),
		"friendship": windmill(numtest.Complete(2), 200),
		"fans":       windmill(numtest.Path(3), 120),
		"light leaf": lightLeaf,
	} {
		for seed := range uint64(3) {
			g := graphtest.Build(t, edges.Shuffled(seed))
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				full := succeeds(Decompose(t.Context(), par.Serial, g, graph.Combinatorial))
				for _, k := range []int{2, 5, 8} {
					checkAgainstFull(t, g, graph.Combinatorial, full, k, Smallest)
					checkAgainstFull(t, g, graph.Combinatorial, full, k, Largest)
				}
			})
		}
	}
}
