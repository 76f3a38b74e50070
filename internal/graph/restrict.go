package graph

import (
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/sparse"
)

// ComponentLaplacianBytes bounds the size of either Laplacian of a component.
func (g *Graph) ComponentLaplacianBytes(component int) float64 {
	bytes := 4.0
	for _, i := range g.components.Members(component) {
		bytes += 16 + 12*float64(g.adjacency.Ptr[i+1]-g.adjacency.Ptr[i])
	}
	return bytes
}

// ComponentLaplacian is Laplacian for one component, where place has each
// node's index among the members. The caller reserves its bytes.
func (g *Graph) ComponentLaplacian(team par.Team, kind Kind, component int, place []int32) *sparse.CSR[float64] {
	members := g.components.Members(component)
	n := len(members)
	ptr := memory.Make[int32](n + 1)
	for i, node := range members {
		ptr[i+1] = ptr[i] + g.laplacianRowLength(int(node))
	}
	l := &sparse.CSR[float64]{Rows: n, Cols: n, Ptr: ptr, Col: memory.Make[int32](int(ptr[n])), Val: memory.Make[float64](int(ptr[n]))}
	team.For(n, rowGrain, func(_, lo, hi int) {
		for i := lo; i < hi && n > 1; i++ {
			cols, vals := l.Row(i)
			g.laplacianRow(kind, int(members[i]), cols, vals)
			for p, j := range cols {
				cols[p] = place[j]
			}
		}
	})
	return l
}
