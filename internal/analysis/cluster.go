package analysis

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/spectral"
)

// A Clustering divides the nodes into K clusters, none of them empty.
type Clustering struct {
	// Labels number the clusters in order of their lowest node.
	Labels []int32
	K      int
	// Eigenvalues are the lowest K, or all that were looked at to choose K.
	Eigenvalues []float64
	// Conductance is each cluster's cut over the lesser of its volume and the rest's, or 0 without a cut.
	Conductance []float64
}

// Cluster divides the graph into k clusters, or if k is 0 into as many as the
// eigengap suggests. A component is cut into one cluster for each of its chosen
// eigenvectors. One with none of them gets a cluster of its own if k is 0, and
// otherwise joins the smallest.
func Cluster(ctx context.Context, team par.Team, src spectral.Source, k int, seed uint64) (Clustering, error) {
	g := src.Graph()
	if k < 0 || k > g.N() {
		return Clustering{}, fault.New(fault.Invalid, "k", "is %d; it must lie between 1 and the number of nodes, %d, or be left out", k, g.N())
	}
	if _, err := reserveClustering(ctx, 40*float64(g.N())+160*float64(max(k, g.Components().Count))); err != nil {
		return Clustering{}, err
	}
	s := newLowSpectrum(src, k)
	chosen, err := s.choose(par.Portion(ctx, 0, 0.9), team, k)
	if err != nil {
		return Clustering{}, err
	}
	c := Clustering{Labels: slices.Repeat([]int32{-1}, g.N()), K: len(chosen), Eigenvalues: s.values()[:cmp.Or(k, len(s.modes))]}
	slices.SortStableFunc(chosen, func(a, b mode) int { return cmp.Compare(a.component, b.component) })
	for first, end := 0, 0; first < len(chosen); first = end {
		for end < len(chosen) && chosen[end].component == chosen[first].component {
			end++
		}
		if err := s.divide(par.Portion(ctx, 0.9, 1), team, chosen[first:end], seed, int32(first), c.Labels); err != nil {
			return Clustering{}, err
		}
	}
	c.renumber()
	c.placeLeftovers(g, s.bySize)
	c.reattach(g, s.fragment)
	c.renumber()
	c.measure(g)
	return c, context.Cause(ctx)
}

func reserveClustering(ctx context.Context, bytes float64) (release func(), err error) {
	return memory.Reserve(ctx, bytes, "clustering", "ask for a smaller k")
}

// divide gives the nodes of one component a label for each of its modes, from first on.
// It groups the nodes' rows by direction, as Ng, Jordan and Weiss do.
func (s *lowSpectrum) divide(ctx context.Context, team par.Team, modes []mode, seed uint64, first int32, labels []int32) error {
	nodes, k := s.src.Graph().Components().Members(modes[0].component), len(modes)
	if k == 1 {
		for _, node := range nodes {
			labels[node] = first
		}
		return nil
	}
	release, err := reserveClustering(ctx, 9*float64(len(nodes))*float64(k)+meansBytes(team, len(nodes), k))
	if err != nil {
		return err
	}
	defer release()
	points := dense.Borrow[float64](len(nodes), k)
	defer points.Return()
	team.For(len(nodes), 1<<12, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			row, vectors := points.Row(i), s.vectors.Row(int(nodes[i]))
			row[0] = s.null[nodes[i]]
			for j, m := range modes[1:] {
				row[j+1] = vectors[m.column]
			}
			dense.Scale(1/max(dense.Norm(row), 0x1p-1000), row, row)
		}
	})
	for i, label := range kMeans(ctx, team, points, rand.New(rand.NewPCG(seed, 0))) {
		labels[nodes[i]] = first + label
	}
	return context.Cause(ctx)
}

// placeLeftovers puts each component without a label, largest first, in the smallest cluster.
func (c *Clustering) placeLeftovers(g *graph.Graph, components []int) {
	type load struct{ nodes, label int }
	lighter := func(a, b load) int { return cmp.Or(cmp.Compare(a.nodes, b.nodes), cmp.Compare(a.label, b.label)) }
	heap := make([]load, c.K)
	for _, label := range c.Labels {
		if label >= 0 {
			heap[label] = load{heap[label].nodes + 1, int(label)}
		}
	}
	slices.SortFunc(heap, lighter)
	for _, component := range components {
		nodes := g.Components().Members(component)
		if c.Labels[nodes[0]] >= 0 {
			continue
		}
		for _, node := range nodes {
			c.Labels[node] = int32(heap[0].label)
		}
		heap[0].nodes += len(nodes)
		for at, child := 0, 1; child < len(heap); at, child = child, 2*child+1 {
			if child+1 < len(heap) && lighter(heap[child+1], heap[child]) < 0 {
				child++
			}
			if lighter(heap[at], heap[child]) < 0 {
				break
			}
			heap[at], heap[child] = heap[child], heap[at]
		}
	}
}

// reattach moves each fragment that is cut off from the rest of its cluster to
// the cluster that it is tied to most. On a loosely attached group an eigenvector
// takes the sign opposite to that at the joint, so its rows point the wrong way.
func (c *Clustering) reattach(g *graph.Graph, fragment float64) {
	a, sizes, ties := g.Adjacency(), make([]int, c.K), make([]float64, c.K)
	for _, label := range c.Labels {
		sizes[label]++
	}
	seen, piece := make([]bool, g.N()), make([]int32, 0, g.N())
	for start, own := range c.Labels {
		if seen[start] {
			continue
		}
		piece, seen[start] = append(piece[:0], int32(start)), true
		for head := 0; head < len(piece); head++ {
			cols, _ := a.Row(int(piece[head]))
			for _, j := range cols {
				if !seen[j] && c.Labels[j] == own {
					piece, seen[j] = append(piece, j), true
				}
			}
		}
		if float64(len(piece)) < fragment && 2*len(piece) < sizes[own] {
			to := c.closestCluster(g, piece, ties)
			sizes[own] -= len(piece)
			sizes[to] += len(piece)
			for _, node := range piece {
				c.Labels[node] = to
			}
		}
	}
}

// closestCluster is the other cluster with the most weight to the piece, or its own if none has any.
// ties is zero before and after.
func (c *Clustering) closestCluster(g *graph.Graph, piece []int32, ties []float64) int32 {
	own := c.Labels[piece[0]]
	best := own
	for _, node := range piece {
		cols, weights := g.Adjacency().Row(int(node))
		for p, j := range cols {
			if label := c.Labels[j]; label != own {
				if ties[label] += weights[p]; ties[label] > ties[best] {
					best = label
				}
			}
		}
	}
	for _, node := range piece {
		cols, _ := g.Adjacency().Row(int(node))
		for _, j := range cols {
			ties[c.Labels[j]] = 0
		}
	}
	return best
}

func (c *Clustering) renumber() {
	number, count := make([]int32, c.K), int32(0)
	for i, label := range c.Labels {
		if label < 0 {
			continue
		}
		if number[label] == 0 {
			count++
			number[label] = count
		}
		c.Labels[i] = number[label] - 1
	}
}

func (c *Clustering) measure(g *graph.Graph) {
	cuts, volumes := make([]float64, c.K), make([]float64, c.K)
	for i, label := range c.Labels {
		cols, weights := g.Adjacency().Row(i)
		cut := 0.0
		for p, j := range cols {
			if c.Labels[j] != label {
				cut += weights[p]
			}
		}
		cuts[label], volumes[label] = cuts[label]+cut, volumes[label]+g.Degrees()[i]
	}
	// Only the largest volume can exceed the rest, which a subtraction would lose.
	largest := slices.Index(volumes, slices.Max(volumes))
	own, rest := volumes[largest], 0.0
	volumes[largest] = 0
	for _, volume := range volumes {
		rest += volume
	}
	volumes[largest] = min(own, rest)
	for label, cut := range cuts {
		if cut > 0 {
			cuts[label] = min(1, cut/volumes[label])
		}
	}
	c.Conductance = cuts
}
