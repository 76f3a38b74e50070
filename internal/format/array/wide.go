package array

import (
	"context"
	"regexp"
	"slices"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/format/npy"
	"github.com/eigenserve/eigenserve/internal/format/table"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/scan"
	"github.com/eigenserve/eigenserve/internal/work/memory"
)

// A wide table has one column a node and one row a time, as sensor data comes.

var timeName = regexp.MustCompile(
	`^(?i)(t|ts|(date|time|day|hour|minute|second|month|year|step|epoch|period)([ _.-]?(time|stamp|step|utc|\W.*))?)$`)

// Orient returns t with one row a node: turned, if its header names the nodes or transpose says so.
func (t Table) Orient(ctx context.Context, nodes *graph.Nodes, transpose *bool) (*Table, error) {
	isNode := ForNodes(nodes).IsNode
	wide, err := transpose != nil && *transpose, error(nil)
	if transpose == nil && !t.Turned && !t.aligned && t.Columns != nil {
		wide, err = t.isWide(nodes, isNode)
	}
	if wide && !t.Turned {
		err = t.turn(ctx, isNode)
	}
	if t.Turned && nodes.IsIndex() && table.Every(t.RowIDs, func(name string) bool { return table.IsText([]byte(name)) }) {
		t.RowIDs = nil // Such names can only describe the columns, which are in order.
	}
	return &t, err
}

func (t *Table) isWide(nodes *graph.Nodes, isNode func(string) bool) (bool, error) {
	n, names, timed := nodes.Len(), t.Columns, t.RowIDs != nil
	if t.startsWithTimes(isNode) {
		names, timed = names[1:], true
	}
	listed := table.CountIf(names, isNode)
	if 2*listed <= len(names) {
		return false, nil
	}
	keyed, numbered := table.CountIf(t.RowIDs, isNode), table.CountsUp(names, 0)
	switch rows := t.Shape[0]; {
	case idNameRank(t.IDHeader) == surelyIDs && keyed > 0:
		return false, nil
	case listed < n && (numbered || 2*keyed > rows):
		return false, nil
	case keyed == n && rows == n:
		return timeName.MatchString(t.IDHeader), nil
	case timed || listed == n && (rows != n || !numbered):
		return true, nil
	case rows != n:
		return nodes.IsText() || 2*listed > n, nil
	case listed < n && !nodes.IsText():
		return false, nil
	}
	return false, fault.New(fault.Invalid, "transpose", "the header names nodes, such as %s, but there is also one row for each node; "+
		"set transpose to true if the columns are the nodes, and else to false", fault.Quote(names[slices.IndexFunc(names, isNode)]))
}

// startsWithTimes reports whether the first column of values is one of times in numbers. isNode may be nil.
func (t *Table) startsWithTimes(isNode func(string) bool) bool {
	width := len(t.Columns)
	if t.RowIDs != nil || width < 2 || isNode != nil && isNode(t.Columns[0]) {
		return false
	}
	// Under another name they must rise in equal steps, so that a misspelt node is not taken for them.
	const fewest = 3
	even := isNode != nil && isNode(t.Columns[1]) && t.Shape[0] >= fewest && t.at(width) > t.at(0)
	for i := 2; even && i < t.Shape[0]; i++ {
		even = t.at(i*width)-t.at((i-1)*width) == t.at(width)-t.at(0)
	}
	return even || timeName.MatchString(t.Columns[0])
}

// turn makes the file's columns the rows. It changes no slice that t held.
func (t *Table) turn(ctx context.Context, isNode func(string) bool) error {
	if err := t.Densify(ctx); err != nil {
		return err
	}
	if len(t.Shape) > 2 || len(t.Shape) == 0 || t.Len() == 0 {
		return fault.New(fault.Invalid, "transpose", "does not apply to an array of the shape %v; leave it out", t.Shape)
	}
	if len(t.Shape) == 1 && t.Columns == nil {
		return nil
	}
	const bytesPerLabel = 48
	if err := reserve(ctx, float64(len(t.Raw())+bytesPerLabel*t.Shape[0])); err != nil {
		return err
	}
	times := t.startsWithTimes(isNode)
	*t = *t.Transposed()
	t.Frame.Turned = true
	if times {
		count := t.Shape[1]
		t.IDHeader, t.RowIDs, t.Columns = t.RowIDs[0], t.RowIDs[1:], make([]string, count)
		for i := range count {
			t.Columns[i] = string(scan.AppendFloat(nil, t.at(i)))
		}
		t.Array = Of(t.F64[count:], t.Shape[0]-1, count)
	}
	if t.Shape[1] == 1 {
		t.Shape = t.Shape[:1]
	}
	return nil
}

// Transposed exchanges the rows and columns of a dense table, and their labels. The caller books the copy.
func (t Table) Transposed() *Table {
	shape := []int{product(t.Shape[1:]), t.Shape[0]}
	if t.F32 != nil {
		t.Array = transposed(t.F32, shape)
	} else {
		t.Array = transposed(t.F64, shape)
	}
	t.RowIDs, t.Columns, t.Turned = t.Columns, t.RowIDs, true
	return &t
}

func transposed[T float32 | float64](values []T, shape []int) Array {
	turned := memory.Make[T](len(values))
	npy.FromFortran(turned, values, shape)
	return Of(turned, shape...)
}
