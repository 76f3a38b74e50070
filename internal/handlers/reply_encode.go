package handlers

import (
	"bufio"
	"cmp"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/plot"
	"github.com/eigenserve/eigenserve/internal/tensorio"
)

// encode writes r in the call's format. A bufio.Writer keeps its first error,
// so only Flush is checked for the small writes.
func (c *call) encode(out io.Writer, r *reply) (err error) {
	w := writers.Get().(*bufio.Writer)
	w.Reset(out)
	defer writers.Put(w)
	defer w.Reset(nil)
	switch c.format {
	case formatJSON:
		err = cmp.Or(r.writeJSON(w, c.team, r.arrays), w.WriteByte('\n'))
	case formatCSV:
		err = tensorio.WriteCSV(w, c.team, r.table())
	default:
		var figure plot.Figure
		if figure, err = r.figure(); err == nil {
			err = figure.Write(w, plot.Format(c.format))
		}
	}
	if err != nil {
		return err
	}
	return w.Flush()
}

func (r *reply) writeJSON(w *bufio.Writer, team par.Team, arrays []namedArray) error {
	var small any = struct {
		api.Meta
		Columns []string `json:"columns,omitzero"`
	}{r.meta, r.columns}
	if r.object != nil {
		small = r.object
	}
	start, err := json.Marshal(small)
	if err != nil {
		return err
	}
	_, _ = w.Write(start[:len(start)-1])
	first := len(start) == len("{}")
	key := func(name string) {
		if !first {
			_ = w.WriteByte(',')
		}
		first = false
		_, _ = w.Write(append(append(append(w.AvailableBuffer(), '"'), name...), '"', ':'))
	}
	members := r.members
	if r.nodes != nil && !r.nodes.IsIndex() {
		members = append([]member{nodeList("nodes", r.nodes, r.rows)}, members...)
	}
	for _, a := range arrays {
		key(a.name)
		if err := a.writeJSON(w, team); err != nil {
			return err
		}
	}
	for _, m := range members {
		key(m.name)
		if err := m.write(w, team); err != nil {
			return err
		}
	}
	return w.WriteByte('}')
}

// showsIDs reports whether a CSV reply needs a column of ids: its rows are
// not simply 0..n−1, or the input had one and may have been in another order.
func (r *reply) showsIDs() bool {
	return r.nodes != nil && (!r.nodes.IsIndex() || r.input != nil && r.input.IDHeader != "")
}

func (r *reply) table() *tensorio.Table {
	main := r.arrays[0]
	t := &tensorio.Table{Array: main.floats(), Columns: r.columns}
	if !r.showsIDs() {
		return t
	}
	if r.input != nil {
		t.IDHeader = r.input.IDHeader
	}
	t.RowIDs = make([]string, main.Shape[0])
	for i := range t.RowIDs {
		t.RowIDs[i] = r.nodes.Text(rowOf(r.rows, i))
	}
	return t
}

func rowOf(rows []int, i int) int {
	if rows == nil {
		return i
	}
	return rows[i]
}
