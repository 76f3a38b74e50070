package sparse

import (
	"context"
	"math/bits"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
)

// A Term takes a recurrence one step on:
//
//	yₖ₊₁ = Product·A·yₖ + Shift·yₖ + Previous·yₖ₋₁ + Input·x
type Term struct{ Product, Shift, Previous, Input float64 }

// A Recurrence is a polynomial in a matrix A, applied to x. It starts from
// y₋₁ = 0 and y₀ = Start·x, and has at least one term.
type Recurrence struct {
	Start float64
	Terms []Term
	// Local says that the rows of x and of the result are in the local order.
	Local bool
	// Stage, if set, is the name under which progress is reported.
	Stage string
}

// Recur sets dst, which may be x, to the last y of r.
//
// It takes the columns in panels that are copied to aligned scratch. Threads
// take whole panels if there are enough, and else share each one's rows.
func (l *Local[T]) Recur(ctx context.Context, team par.Team, dst, x dense.Matrix[T], r Recurrence) error {
	if l.N == 0 || x.Cols == 0 {
		return nil
	}
	width, together := l.panels(ctx, team, x.Cols)
	release, err := memory.Reserve(ctx, float64(together)*l.panelScratch(width), "the sparse recurrence", "send fewer columns")
	if err != nil {
		return err
	}
	defer release()
	panels, outer, inner := (x.Cols+width-1)/width, par.Serial, team
	if together > 1 {
		outer, inner = team, par.Serial
	}
	outer.Each(panels, func(worker, p int) {
		own, j := r, p*width
		if worker > 0 {
			own.Stage = ""
		}
		cols, part := min(width, x.Cols-j), par.Portion(ctx, float64(p)/float64(panels), min(1, float64(p+together)/float64(panels)))
		l.recurPanel(part, inner, dst.View(0, j, l.N, cols), x.View(0, j, l.N, cols), own)
	})
	return context.Cause(ctx)
}

// panels chooses the number of columns in a panel, and of panels at work
// together. A row of a panel is two cache lines, or one if that lets the rows
// that a step reads stay in the cache, or gives each thread a panel.
func (l *Local[T]) panels(ctx context.Context, team par.Team, cols int) (width, together int) {
	line, threads := 64/dense.SizeOf[T](), team.Size()
	widest := 2 * line
	if inFlight := min(l.N, 4*l.bands.reach*bandRows); 3*inFlight*128 > cacheBytes {
		widest = line
	}
	if width = min(widest, cols); threads*line <= cols && cols < threads*width {
		width = line
	}
	panels := (cols + width - 1) / width
	even := panels%threads == 0 || panels > 4*threads
	if even && float64(threads)*l.panelScratch(width) <= min(memory.Limit(ctx)/4, 256<<20) {
		return width, threads
	}
	return min(widest, cols), 1
}

func (l *Local[T]) panelScratch(cols int) float64 {
	return 3.4 * float64(l.N) * float64(PaddedWidth[T](cols)*dense.SizeOf[T]()) // Borrow rounds up by an eighth.
}

// PaddedWidth is the least number of columns, from cols up, at which no row
// straddles a cache line needlessly.
func PaddedWidth[T dense.Float](cols int) int {
	line := 64 / dense.SizeOf[T]()
	switch {
	case cols <= 1:
		return cols
	case cols >= line:
		return (cols + line - 1) / line * line
	}
	return max(1<<bits.Len(uint(cols-1)), line/4)
}

func (l *Local[T]) recurPanel(ctx context.Context, team par.Team, dst, x dense.Matrix[T], r Recurrence) {
	const batch = 240 // steps between reports
	if ctx.Err() != nil {
		return
	}
	width := PaddedWidth[T](x.Cols)
	input, y := dense.Borrow[T](l.N, width), [2]dense.Matrix[T]{dense.Borrow[T](l.N, width), dense.Borrow[T](l.N, width)}
	defer func() { input.Return(); y[0].Return(); y[1].Return() }()
	if width > x.Cols {
		clear(input.Data)
	}
	if r.Local {
		copyRows(team, input.View(0, 0, l.N, x.Cols), x)
	} else {
		l.Gather(team, input.View(0, 0, l.N, x.Cols), x)
	}
	steps := make([]Step[T], 0, min(batch, len(r.Terms)))
	for k := range r.Terms {
		if steps = append(steps, termStep(r, k, input, y[k%2], y[(k+1)%2])); len(steps) < cap(steps) && k+1 < len(r.Terms) {
			continue
		}
		if l.Apply(ctx, team, steps...) != nil {
			return
		}
		if steps = steps[:0]; r.Stage != "" {
			par.Report(ctx, r.Stage, float64(k+1)/float64(len(r.Terms)))
		}
	}
	if last := y[len(r.Terms)%2].View(0, 0, l.N, x.Cols); r.Local {
		copyRows(team, dst, last)
	} else {
		l.Scatter(team, dst, last)
	}
}

// termStep is step k of r, in which yₖ₊₁ overwrites yₖ₋₁. y₀ is never written out.
func termStep[T dense.Float](r Recurrence, k int, input, current, other dense.Matrix[T]) Step[T] {
	t := r.Terms[k]
	switch k {
	case 0:
		current, t = input, Term{Product: t.Product * r.Start, Shift: t.Shift * r.Start, Input: t.Input}
	case 1:
		t.Previous, t.Input = 0, t.Input+t.Previous*r.Start
	}
	s := Step[T]{Dst: other, X: current, Product: T(t.Product), Shift: T(t.Shift)}
	if t.Previous != 0 {
		s.Add[0] = Addend[T]{T(t.Previous), other}
	}
	if t.Input != 0 {
		s.Add[1] = Addend[T]{T(t.Input), input}
	}
	return s
}

func copyRows[T dense.Float](team par.Team, dst, x dense.Matrix[T]) {
	team.For(x.Rows, taskWork/(x.Cols+3), func(_, lo, hi int) {
		dst.View(lo, 0, hi-lo, x.Cols).CopyFrom(x.View(lo, 0, hi-lo, x.Cols))
	})
}
