package ops

import (
	"math"
	"slices"
	"strconv"

	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/format/array"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/ops/reply"
	"github.com/eigenserve/eigenserve/internal/work/memory"
)

func init() { define("arrays", reply.JSONOnly, arraysRequest{}) }

// An arraysRequest asks for an array to be stored. A graph only settles what the array's file leaves open.
type arraysRequest struct {
	withGraphFields
	withName
	Array rawField `field:"array,required"`
}

func (q *arraysRequest) run(c *call) (*reply.Reply, error) {
	if ref := c.reference(q.Array.Field); ref != "" {
		return nil, fault.New(fault.Invalid, "array",
			"%s is not an array; send it inline, or as a file part (curl -F array=@FILE)", fault.Quote(ref))
	}
	if c.has("graph") || c.has("points") || c.GraphID != "" {
		if err := c.openGraph(graph.Normalized); err != nil {
			return nil, err
		}
	}
	t, err := q.read(c)
	if err != nil {
		return nil, fault.Within("array", err)
	}
	c.decoded()
	a, err := engine.NewArray(c.ctx, c.team, t)
	if err != nil {
		return nil, err
	}
	return put(c, engine.Arrays, a, a.Info())
}

func (*arraysRequest) readsInRun() {}

// read takes all that any field may hold. A column is one of classes only if it has no number, so that a mistyped one is an error.
func (q *arraysRequest) read(c *call) (*array.Table, error) {
	spec := arraySpec{perNode: c.graph != nil, gaps: true, flags: true, keepsIDs: true}
	t, err := c.readArray(q.Array.Field, spec)
	if code := fault.CodeOf(err); code == fault.Invalid || code == fault.Malformed {
		spec.labels = true
		isNumber := func(class string) bool { _, err := strconv.ParseFloat(class, 64); return err == nil }
		if labels, failed := c.readArray(q.Array.Field, spec); failed == nil && !slices.ContainsFunc(labels.Classes, isNumber) {
			t, err = labels, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if _, err := c.rowNodes(t); err != nil {
		return nil, err
	}
	if err := checkRank(t, 3); err != nil {
		return nil, err
	}
	return t, q.checkUnsettled(c, t)
}

// checkUnsettled refuses delimited text in which only a graph could tell node ids from values.
func (q *arraysRequest) checkUnsettled(c *call, t *array.Table) error {
	layout, err := c.layoutOf("array")
	if err != nil || c.graph != nil || t.RowIDs != nil || len(t.Shape) != 2 || min(t.Shape[0], t.Shape[1]) < 2 ||
		!array.Takes("header", q.Array.FileName, q.Array.Data) {
		return err
	}
	arena := memory.NewArena(c.ctx, "checking the array", "send a smaller one")
	defer arena.Free()
	line := memory.Scratch[float64](arena, t.Shape[0])
	mayBeIDs := func(stride int) bool {
		for i := range line {
			line[i] = t.F64[i*stride]
			if line[i] != math.Trunc(line[i]) {
				return false
			}
		}
		slices.Sort(line)
		return len(slices.Compact(line)) == len(line)
	}
	switch {
	case arena.Err() != nil:
		return arena.Err()
	case t.Columns == nil && layout.Header == nil && t.Shape[0] == t.Shape[1] && mayBeIDs(1):
		return fault.New(fault.Invalid, "", "the first row has distinct whole numbers, so it may be a header of node ids or values; "+
			"set header to true or false, or send graph beside the file")
	case layout.Columns == nil && (t.Columns == nil || t.Columns[0] != "value") && mayBeIDs(t.Shape[1]):
		return fault.New(fault.Invalid, "", "column 1 has distinct whole numbers, so it may hold node ids or values; "+
			"head it node or value, list the columns of values in columns, or send graph beside the file")
	}
	return nil
}

// rowNodes returns the ids of a table's rows, or nil if it has none.
func (c *call) rowNodes(t *array.Table) (*graph.Nodes, error) {
	if t.RowIDs == nil {
		return nil, nil
	}
	const bytesPerID = 64 // a slot in Names, and its growth
	arena, names := memory.NewArena(c.ctx, "the array's ids", "send a smaller array"), new(graph.Names)
	if !arena.Book(float64(bytesPerID * len(t.RowIDs))) {
		return nil, arena.Err()
	}
	for _, id := range t.RowIDs {
		if _, added := names.Add([]byte(id)); !added {
			return nil, fault.New(fault.Invalid, "", "has two rows for the node %s; keep one", fault.Quote(id))
		}
	}
	return graph.NamedNodes(names)
}

// ArrayData returns the stored array Input.Subject: as it was uploaded, or as an operation on Input.GraphID would read it.
var ArrayData = operation("data", reply.ArrayFormats, dataRequest{})

type dataRequest struct {
	RowOrder  string `field:"row_order,oneof=graph"`
	Transpose *bool  `field:"transpose"`
}

func (q *dataRequest) run(c *call) (*reply.Reply, error) {
	read := q.asUploaded
	if c.GraphID != "" {
		read = q.onGraph
	}
	t, nodes, err := read(c)
	if err != nil {
		return nil, err
	}
	r := &reply.Reply{Arrays: []reply.Array{{Name: "array", Array: t.Array, Checked: true}}, Nodes: nodes, Input: t, Columns: t.Columns}
	if t.Classes != nil {
		r.Members = append(r.Members, reply.Value("classes", t.Classes))
	}
	if axes, inDegrees := array.Axes(t.Columns); axes != nil {
		r.Members = append(r.Members, reply.Value("axes", axes), reply.Value("degrees", inDegrees))
	}
	return r, nil
}

func (*dataRequest) asUploaded(c *call) (*array.Table, *graph.Nodes, error) {
	if len(c.Form.Fields) > 0 {
		return nil, nil, fault.New(fault.Invalid, c.Form.Fields[0].Name, "applies only with graph; give a graph's id, or leave it out")
	}
	a, err := engine.Arrays.Get(c.ctx, c.task, c.Subject)
	if err != nil {
		return nil, nil, err
	}
	c.ids = map[string]string{"array": a.ID()}
	t := new(a.Table)
	if err := t.Densify(c.ctx); err != nil {
		return nil, nil, err
	}
	nodes, err := c.rowNodes(t)
	return t, nodes, err
}

func (q *dataRequest) onGraph(c *call) (*array.Table, *graph.Nodes, error) {
	if err := c.openGraph(graph.Normalized); err != nil {
		return nil, nil, err
	}
	spec := arraySpec{perNode: true, maxRank: 3, gaps: true, labels: true}
	if q.Transpose != nil {
		spec.transpose = strconv.FormatBool(*q.Transpose)
	}
	t, err := c.storedArray("array", c.Subject, spec)
	return t, c.graph.Nodes(), err
}
