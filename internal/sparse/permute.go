package sparse

import (
	"fmt"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/par"
)

// Gather copies x, whose rows are in the original order, to dst in the local order.
func (l *Local[T]) Gather(team par.Team, dst, x dense.Matrix[T]) {
	l.permute(team, dst, x, func(lo, hi int) { dst.View(lo, 0, hi-lo, x.Cols).GatherFrom(x, l.Order[lo:]) })
}

// Scatter copies x, whose rows are in the local order, to dst in the original order.
func (l *Local[T]) Scatter(team par.Team, dst, x dense.Matrix[T]) {
	l.permute(team, dst, x, func(lo, hi int) { x.View(lo, 0, hi-lo, x.Cols).ScatterTo(dst, l.Order[lo:]) })
}

func (l *Local[T]) permute(team par.Team, dst, x dense.Matrix[T], move func(lo, hi int)) {
	if dst.Rows != l.N || x.Rows != l.N || dst.Cols != x.Cols {
		panic(fmt.Sprintf("sparse: an order of %d rows from %d×%d into %d×%d", l.N, x.Rows, x.Cols, dst.Rows, dst.Cols))
	}
	team.For(l.N, taskWork/(x.Cols+3), func(_, lo, hi int) { move(lo, hi) })
}
