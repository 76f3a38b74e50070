package engine

import (
	"context"
	"sync/atomic"

	"github.com/eigenserve/eigenserve/internal/cache"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/spectral"
)

// A Source is the spectral.Source of one task: it keeps what it derives in the cache.
type Source struct {
	task   *Task
	graph  *graph.Graph
	kind   graph.Kind
	stored bool
	origin atomic.Int32
}

// Source returns the source for a Laplacian of g. Only if g is stored may its bases be.
func (t *Task) Source(g *graph.Graph, kind graph.Kind, stored bool) *Source {
	return &Source{task: t, graph: g, kind: kind, stored: stored}
}

// Graph returns the graph.
func (s *Source) Graph() *graph.Graph { return s.graph }

// Kind returns the kind of Laplacian.
func (s *Source) Kind() graph.Kind { return s.kind }

func (s *Source) key(name string) cache.Key {
	return cache.Key{Owner: s.graph.ID(), Name: s.kind.String() + "." + name}
}

// Operator returns the Laplacian, made ready for products.
func (s *Source) Operator(ctx context.Context) (*spectral.Operator, error) {
	v, err := s.derive(ctx, "operator", func(ctx context.Context, team par.Team) (spectral.Sized, error) {
		return spectral.NewOperator(ctx, team, s.graph, s.kind)
	})
	op, _ := v.(*spectral.Operator)
	return op, err
}

// Derived returns what build makes of the graph, built once.
func (s *Source) Derived(ctx context.Context, key string, build func(context.Context, par.Team) (spectral.Sized, error)) (spectral.Sized, error) {
	return s.derive(ctx, "derived."+key, build)
}

func (s *Source) derive(ctx context.Context, name string, build func(context.Context, par.Team) (spectral.Sized, error)) (spectral.Sized, error) {
	lease, err := s.task.load(ctx, s.key(name), func(ctx context.Context) (cache.Value, error) {
		return compute(ctx, s.task.engine, laneFor(s.graph.Bytes()), func(t *Task) (spectral.Sized, error) {
			return build(t.ctx, t.Team())
		})
	})
	if err != nil {
		return nil, err
	}
	return lease.Value, nil
}
