package ops

import (
	"strconv"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/format/array"
	"github.com/eigenserve/eigenserve/internal/format/form"
	"github.com/eigenserve/eigenserve/internal/linalg/dense"
	"github.com/eigenserve/eigenserve/internal/scan"
)

// An arraySpec says what an array field may hold.
type arraySpec struct {
	perNode  bool // one row a node, possibly keyed by id
	maxRank  int
	gaps     bool // null for unknown values
	flags    bool // true and false
	labels   bool // text, as classes
	sparse   bool // may stay sparse
	spare    bool // if stored, it may have keyed rows for other nodes
	keepsIDs bool // it is to be stored

	transpose string // the option: "", "true" or "false"
}

// An arrayField is a field of numbers. Its Table is nil if the field is absent.
// Its values may be a stored array's, and must be neither changed nor recycled.
type arrayField struct{ *array.Table }

func (a *arrayField) decode(c *call, spec *Field, field *form.Field) (err error) {
	a.Table, err = c.array(field, spec.array)
	return err
}

// array is the one place where a field becomes numbers. Rows that belong to nodes come back in the graph's order.
func (c *call) array(field *form.Field, spec arraySpec) (*array.Table, error) {
	layout, err := c.layoutOf(field.Name)
	if err != nil {
		return nil, fault.Within(field.Name, err)
	}
	if layout.Transpose != nil {
		spec.transpose = strconv.FormatBool(*layout.Transpose)
	}
	if ref := c.reference(field); ref != "" {
		if layout.Header != nil || layout.Columns != nil || layout.Member != "" {
			return nil, fault.New(fault.Invalid, field.Name, "header, columns and member cannot change a stored array; give them at its upload")
		}
		return c.storedArray(field.Name, ref, spec)
	}
	spec.spare = false
	t, err := c.readArray(field, spec)
	if err == nil {
		t, err = c.fitArray(t, spec)
	}
	return t, fault.Within(field.Name, err)
}

// readArray decodes a field. Unless spec is perNode it needs no graph, and leaves ids and names as the file has them.
func (c *call) readArray(field *form.Field, spec arraySpec) (t *array.Table, err error) {
	var options array.Options
	if spec.perNode {
		options = array.ForNodes(c.graph.Nodes())
		options.Numbered = !spec.keepsIDs && c.graph.Nodes().IsIndex()
	}
	options.AllowMissing, options.AllowBool, options.Labels = spec.gaps, spec.flags, spec.labels
	if options.Layout, err = c.layoutOf(field.Name); err != nil {
		return nil, err
	}
	return array.Read(c.ctx, c.team, field.FileName, field.Data, options)
}

// fitArray gives a decoded array the form that spec asks for. It leaves decoded, which may be shared, as it is.
func (c *call) fitArray(decoded *array.Table, spec arraySpec) (t *array.Table, err error) {
	t = new(*decoded)
	if spec.perNode {
		transpose := map[string]*bool{"true": new(true), "false": new(false)}[spec.transpose]
		if t, err = t.Orient(c.ctx, c.graph.Nodes(), transpose); err != nil {
			return nil, err
		}
	} else if spec.transpose == "true" && !t.Turned {
		return nil, fault.New(fault.Invalid, "transpose", "cannot change this stored array; give it at the upload")
	}
	if !spec.sparse {
		if err := t.Densify(c.ctx); err != nil {
			return nil, err
		}
	}
	if err := checkRank(t, spec.maxRank); err != nil {
		return nil, err
	}
	switch {
	case t.RowIDs != nil && spec.perNode:
		return t.Align(c.ctx, c.graph.Nodes(), array.Leeway{Gaps: spec.gaps, Spare: spec.spare})
	case t.RowIDs != nil:
		return t, checkRowNumbers(t)
	case !spec.perNode:
		return t, nil
	case t.Shape[0] != c.graph.N():
		hint := "send one row a node"
		if len(t.Shape) == 2 && t.Shape[1] == c.graph.N() {
			hint = "set transpose to true if it has one column a node"
		}
		return nil, fault.New(fault.Invalid, "", "the array has %d rows, and the graph %d nodes; %s", t.Shape[0], c.graph.N(), hint)
	}
	return t, c.checkRowOrder()
}

func checkRank(t *array.Table, maxRank int) error {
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

// checkRowNumbers accepts ids on rows that are not nodes only if they count from 0, as pandas' index does.
func checkRowNumbers(t *array.Table) error {
	for i, id := range t.RowIDs {
		if n, digits := scan.Uint([]byte(id)); digits != len(id) || n != uint64(i) {
			return fault.New(fault.Invalid, "", "row %d has the id %s, but these rows are not nodes; send them in order, without ids",
				i, fault.Quote(id))
		}
	}
	t.RowIDs = nil
	return nil
}

// A doubles is an arrayField with its values in float64, which its request may change.
type doubles struct {
	arrayField
	values dense.Matrix[float64]
}

func (d *doubles) decode(c *call, spec *Field, field *form.Field) (err error) {
	if err := d.arrayField.decode(c, spec, field); err != nil {
		return err
	}
	if err := c.own(d.Table); err != nil {
		return err
	}
	d.values, err = matrix[float64](c, d.arrayField)
	return err
}
