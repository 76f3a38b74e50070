package gnn

import "github.com/eigenserve/eigenserve/internal/dense"

// An ordering is the numbering of the nodes that a sparse operator works in.
// Values stay in it from layer to layer.
type ordering struct {
	node  []int32 // of each row
	place []int32 // of each node
}

// row is where a node's row is. The nil ordering is node order.
func (o *ordering) row(node int32) int {
	if o == nil {
		return int(node)
	}
	return int(o.place[node])
}

// reorder returns x with its rows in the given order. The pass that computes x
// writes each block straight to its new rows.
func (p *plan[T]) reorder(x *value[T], order *ordering) *value[T] {
	switch {
	case x.order == order:
		return x
	case x.moved != nil && x.moved.order == order:
		return x.moved
	case x.order != nil && order != nil:
		return p.reorder(p.reorder(x, nil), order)
	}
	var target []int32
	if order != nil {
		target = order.place
	} else {
		target = x.order.node
	}
	v := p.add(&value[T]{rows: x.rows, cols: x.cols, order: order, reads: [2]*value[T]{x}, held: true})
	v.fill = func(b block[T]) error {
		scatter(v.data, b.reads[0], target[b.first:])
		return nil
	}
	x.moved = v
	return v
}

func scatter[T dense.Float](dst, x dense.Matrix[T], target []int32) {
	for i, row := range target[:x.Rows] {
		copy(dst.Row(int(row)), x.Row(i))
	}
}

// align returns x and y in one order: an operator's, if either has one.
func (p *plan[T]) align(x, y *value[T]) (_, _ *value[T]) {
	if x.order == nil {
		return p.reorder(x, y.order), y
	}
	return x, p.reorder(y, x.order)
}

// pick returns the rows of the given nodes.
func (p *plan[T]) pick(x *value[T], nodes []int) *value[T] {
	return p.add(&value[T]{rows: len(nodes), cols: x.cols, needs: x, fill: func(b block[T]) error {
		for i := range b.dst.Rows {
			copy(b.dst.Row(i), x.data.Row(x.order.row(int32(nodes[b.first+i]))))
		}
		return nil
	}})
}
