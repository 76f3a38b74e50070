package analysis

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/eigenserve/eigenserve/internal/cholesky"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/kernel"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/sparse"
)

// A network is a pattern's free nodes, and one ground node that stands for all its readings.
type network struct {
	laplacian *sparse.CSR[float64] // without the diagonal
	nodes     []int32
	sources   []source
}

// A source is a conductance from a free node to a reading.
type source struct {
	row, reading int32
	conductance  float64
}

// factor solves a pattern's columns with a sparse factor.
func (f *filling) factor(ctx context.Context, team par.Team, p *pattern, budget cholesky.Budget) error {
	net, release, err := f.connect(ctx, p)
	if err != nil {
		return err
	}
	defer release()
	plan, err := cholesky.AnalyzeGrounded(ctx, net.laplacian, budget)
	if err != nil {
		return err
	}
	const width = kernel.PanelColumns
	releaseFactor, err := reserveInterpolation(ctx, plan.Bytes(team.Size())+9*width*float64(net.laplacian.Rows))
	if err != nil {
		return err
	}
	defer releaseFactor()
	factor, err := plan.Factorize(ctx, team, 1, 0)
	if errors.Is(err, cholesky.ErrSingular) {
		return fault.New(fault.Overflow, "graph", "its weights and tau span more than float64 can hold; drop the lightest edges")
	} else if err != nil {
		return err
	}
	defer factor.Return()
	potentials := memory.Borrow[float64](net.laplacian.Rows * width)
	defer memory.Return(potentials)
	for columns := range slices.Chunk(p.columns, width) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		clear(potentials)
		for _, s := range net.sources {
			readings, gain := f.readings.Row(int(s.reading)), s.conductance/f.root[s.reading]
			for lane, j := range columns {
				potentials[int(s.row)*width+lane] += readings[j] / f.unit[j] * gain
			}
		}
		factor.Solve(team, potentials, potentials)
		for row, i := range net.nodes {
			filled := f.filled.Row(int(i))
			for lane, j := range columns {
				filled[j] = potentials[row*width+lane] * f.root[i] * f.unit[j]
			}
		}
	}
	return nil
}

// conductanceScales returns factors that bring the largest conductance near
// 2⁴⁰⁰, which leaves the widest range below it: an edge's is edge²·weight, and
// a reading's (reading·root)².
func (f *filling) conductanceScales() (edge, reading float64) {
	const top = 0x1p200
	largest, pull := math.Sqrt(f.heaviest), 1/math.Sqrt(f.tau)
	if f.tau > 0 {
		largest = max(largest, pull*f.largestRoot)
	}
	edge = top / powerOfTwoNear(min(largest, math.MaxFloat64))
	return edge, edge * pull
}

// connect builds a pattern's network.
func (f *filling) connect(ctx context.Context, p *pattern) (network, func(), error) {
	var net network
	adjacency := f.graph.Adjacency()
	rowOf := memory.Borrow[int32](adjacency.Rows)
	defer memory.Return(rowOf)
	net.nodes = make([]int32, 0, p.free)
	for i := range rowOf {
		if rowOf[i] = -1; f.isFree(p, i) {
			rowOf[i], net.nodes = int32(len(net.nodes)), append(net.nodes, int32(i))
		}
	}
	entries, sources := 2*p.free, 0
	for _, i := range net.nodes {
		if p.known.has(int(i)) {
			sources++
		}
		for _, j := range adjacency.Col[adjacency.Ptr[i]:adjacency.Ptr[i+1]] {
			held := int(uint32(rowOf[j]) >> 31)
			entries, sources = entries+1-held, sources+held
		}
	}
	release, err := reserveInterpolation(ctx, float64(14*entries+16*sources+20*p.free))
	if err != nil {
		return net, nil, err
	}
	l := &sparse.CSR[float64]{Rows: p.free + 1, Cols: p.free + 1, Ptr: make([]int32, 1, p.free+2)}
	l.Col, l.Val = memory.Borrow[int32](entries)[:0], memory.Borrow[float64](entries)[:0]
	net.laplacian, net.sources = l, make([]source, 0, sources)
	f.wire(&net, p, rowOf)
	return net, func() { memory.Return(l.Col); memory.Return(l.Val); release() }, nil
}

// wire fills in a network's edges and sources.
func (f *filling) wire(net *network, p *pattern, rowOf []int32) {
	l, ground := net.laplacian, int32(p.free)
	edge, reading := f.conductanceScales()
	for row, i := range net.nodes {
		first := len(net.sources)
		if p.known.has(int(i)) {
			net.sources = append(net.sources, source{int32(row), i, (reading * f.root[i]) * (reading * f.root[i])})
		}
		neighbours, weights := f.graph.Adjacency().Row(int(i))
		for k, j := range neighbours {
			if conductance := weights[k] * edge * edge; rowOf[j] < 0 {
				net.sources = append(net.sources, source{int32(row), j, conductance})
			} else if j != i {
				l.Col, l.Val = append(l.Col, rowOf[j]), append(l.Val, -conductance)
			}
		}
		if len(net.sources) > first {
			total := 0.0
			for _, s := range net.sources[first:] {
				total += s.conductance
			}
			l.Col, l.Val = append(l.Col, ground), append(l.Val, -total)
		}
		l.Ptr = append(l.Ptr, int32(len(l.Col)))
	}
	for row, end := range l.Ptr[1:] {
		if end > l.Ptr[row] && l.Col[end-1] == ground {
			l.Col, l.Val = append(l.Col, int32(row)), append(l.Val, l.Val[end-1])
		}
	}
	l.Ptr = append(l.Ptr, int32(len(l.Col)))
}
