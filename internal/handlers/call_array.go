package handlers

import (
	"math"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/graphio"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/tensorio"
)

// An arraySpec says what an array field may hold.
type arraySpec struct {
	perNode bool // one row a node, possibly keyed by id
	maxRank int
	gaps    bool // null for unknown values
	flags   bool // true and false
	sparse  bool // may stay sparse
}

var (
	signalSpec = arraySpec{perNode: true, maxRank: 2}
	vectorSpec = arraySpec{perNode: true, maxRank: 1}
)

// array decodes a field of numbers. Rows that belong to nodes come back in the graph's order.
func (c *call) array(name string, spec arraySpec) *tensorio.Table {
	field := c.need(name)
	if field == nil {
		return &tensorio.Table{}
	}
	var options tensorio.Options
	if spec.perNode {
		options = graphio.TableOptions(c.graph)
	}
	options.AllowMissing, options.AllowBool = spec.gaps, spec.flags
	t, err := tensorio.Read(c.ctx, c.team, field.FileName, field.Data, options)
	if err == nil && !spec.sparse {
		err = t.Densify(c.ctx)
	}
	if err == nil {
		err = checkRank(t, spec.maxRank)
	}
	if err == nil {
		err = c.placeRows(t, spec)
	}
	if c.err = fault.Within(name, err); err != nil {
		return &tensorio.Table{}
	}
	return t
}

func checkRank(t *tensorio.Table, maxRank int) error {
	if maxRank == 1 && len(t.Shape) == 2 && t.Shape[1] == 1 {
		t.Shape = t.Shape[:1] // A file's one column.
	}
	if len(t.Shape) < 1 || len(t.Shape) > maxRank {
		wanted := [...]string{1: "a list, [n]", 2: "[n] or [n][F]", 3: "[n][bands] or [n][F][bands]"}[maxRank]
		return fault.New(fault.Invalid, "", "the array has the shape %v; it must be %s", t.Shape, wanted)
	}
	for _, side := range t.Shape {
		if side == 0 {
			return fault.New(fault.Invalid, "", "the array has the shape %v; it needs at least one value", t.Shape)
		}
	}
	return nil
}

func (c *call) placeRows(t *tensorio.Table, spec arraySpec) error {
	switch {
	case t.RowIDs != nil && spec.gaps:
		return graphio.AlignRowsWithGaps(c.ctx, c.graph, t)
	case t.RowIDs != nil && spec.perNode:
		return graphio.AlignRows(c.ctx, c.graph, t)
	case t.RowIDs != nil:
		return checkRowNumbers(t)
	case !spec.perNode:
		return nil
	case t.Shape[0] != c.graph.N():
		hint := "send one row a node"
		if len(t.Shape) == 2 && t.Shape[1] == c.graph.N() {
			hint = "transpose it, to have one row a node"
		}
		return fault.New(fault.Invalid, "", "the array has %d rows, and the graph %d nodes; %s", t.Shape[0], c.graph.N(), hint)
	case c.unordered:
		return fault.New(fault.Invalid, "", `the graph's ids are text, so the order of the rows is not known; key the values by node, as in {%s: 1.5}, or list the graph's "nodes"`, c.graph.Nodes().Describe(0))
	}
	return nil
}

// checkRowNumbers accepts ids on rows that are not nodes only if they count from 0, as pandas' index does.
func checkRowNumbers(t *tensorio.Table) error {
	for i, id := range t.RowIDs {
		if n, digits := tensorio.ScanUint([]byte(id)); digits != len(id) || n != uint64(i) {
			return fault.New(fault.Invalid, "", "row %d has the id %s, but these rows are not nodes; send them in order, without ids", i, fault.Quote(id))
		}
	}
	t.RowIDs = nil
	return nil
}

// matrix returns a decoded array in the precision T, with one row for each index of its first dimension.
func matrix[T dense.Float](c *call, t *tensorio.Table) dense.Matrix[T] {
	if converts := (t.F32 != nil) != (dense.SizeOf[T]() == 4); converts && c.err == nil {
		_, c.err = memory.Reserve(c.ctx, float64(t.Len()*dense.SizeOf[T]()), "converting an array", "send it in the working precision")
	}
	if c.err != nil {
		return dense.Matrix[T]{}
	}
	m := tensorio.AsMatrix[T](t.Array)
	if t.F32 == nil && dense.SizeOf[T]() == 4 && !dense.AllFinite(m.Data) && dense.AllFinite(t.F64) {
		c.fail(fault.Overflow, "dtype", "a value of %.3g does not fit in float32; use float64", dense.MaxAbs(t.F64))
	}
	return m
}

// integers decodes a list of whole numbers, or returns nil if the field is absent.
func (c *call) integers(name string, spec arraySpec) []int {
	if !c.has(name) {
		return nil
	}
	values := matrix[float64](c, c.array(name, spec)).Data
	if c.err == nil {
		_, c.err = memory.Reserve(c.ctx, 8*float64(len(values)), "reading "+name, "send less")
	}
	if c.err != nil {
		return nil
	}
	whole := make([]int, len(values))
	for i, v := range values {
		if v != math.Trunc(v) || math.Abs(v) > 1<<53 {
			c.fail(fault.Invalid, fault.Index(name, i), "%g is not a whole number below 2^53", v)
		}
		whole[i] = int(v)
	}
	return whole
}
