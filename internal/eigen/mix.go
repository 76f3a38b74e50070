package eigen

import (
	"context"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/kernel"
	"github.com/eigenserve/eigenserve/internal/par"
)

// A mixing multiplies by the eigenvectors of a merge's secular equation. It
// writes them out a block at a time, and the block stays in the cache while
// the operand passes in contiguous strips.
type mixing struct {
	*merge
	op   dense.Op
	used []int  // the places in slots whose rows of the operand are not all zero
	in   matrix // those rows, one strip under another

	usedPoles, usedWeights []float64
}

// mix overwrites the rows of the slots that did not deflate.
func (m *merge) mix(ctx context.Context, team par.Team, op dense.Op, x slotRows) {
	p := mixing{merge: m, op: op}
	if p.findUsed(x); len(p.used) == 0 || ctx.Err() != nil {
		return
	}
	p.in = borrow(len(p.used)*ceilDiv(x.Cols, tuning.strip), min(x.Cols, tuning.strip))
	defer p.in.Return()
	height := mixRows(x.Cols)
	team.For(len(p.used), max(height, 1<<14/x.Cols), func(_, lo, hi int) { p.gather(x, lo, hi) })
	team.For(len(m.slots), height, func(_, lo, hi int) {
		out := borrow(hi-lo, roundUp(x.Cols, kernel.QuadColumns))
		defer out.Return()
		for first := 0; first < len(p.used) && ctx.Err() == nil; first += tuning.mixDepth {
			p.multiply(columnRange(out, 0, x.Cols), lo, first, min(first+tuning.mixDepth, len(p.used)))
		}
		for i, slot := range m.slots[lo:hi] {
			copy(x.slot(int(slot)), out.Row(i))
		}
	})
}

// mixRows is the height of a block. A tall one spreads the cost of reading a wide operand.
func mixRows(cols int) int {
	return min(roundUp(max(cols, tuning.mixRows/2), kernel.TileRows), tuning.mixRows)
}

func (p *mixing) findUsed(x slotRows) {
	p.used, p.usedPoles, p.usedWeights = make([]int, 0, len(p.slots)), p.poles, p.weights
	for i, slot := range p.slots {
		if row := x.slot(int(slot)); row[0] != 0 || kernel.MaxAbs(row) != 0 {
			p.used = append(p.used, i)
		}
	}
	if len(p.used) < len(p.slots) {
		p.usedPoles, p.usedWeights = make([]float64, len(p.used)), make([]float64, len(p.used))
		for place, i := range p.used {
			p.usedPoles[place], p.usedWeights[place] = p.poles[i], p.weights[i]
		}
	}
}

func (p *mixing) gather(x slotRows, lo, hi int) {
	for place := lo; place < hi; place++ {
		row := x.slot(int(p.slots[p.used[place]]))
		for at := place; len(row) > 0; at += len(p.used) {
			row = row[copy(p.in.Row(at), row):]
		}
	}
}

// multiply adds the inputs from first to last to out, which holds the outputs from lo on. The first inputs overwrite it.
func (p *mixing) multiply(out matrix, lo, first, last int) {
	var block matrix // with eigenvectors as rows
	if p.op == dense.Transposed {
		block = borrow(out.Rows, last-first)
		for row := range block.Rows {
			j := lo + row
			kernel.Quotients(block.Row(row), p.usedPoles[first:last], p.usedWeights[first:], p.origins[j], p.offsets[j], p.scales[j])
		}
	} else {
		block = borrow(last-first, out.Rows)
		for row, j := range p.used[first:last] {
			kernel.Quotients(block.Row(row), p.poles[lo:lo+out.Rows], p.weights[lo:], p.origins[j], p.offsets[j], p.scales[j])
		}
	}
	defer block.Return()
	for left, top := 0, first; left < out.Cols; left, top = left+p.in.Cols, top+len(p.used) {
		width := min(p.in.Cols, out.Cols-left)
		dense.Gemm(par.Serial, !p.op, dense.Plain, 1, block, p.in.View(top, 0, last-first, width), float64(min(first, 1)), columnRange(out, left, left+width))
	}
}
