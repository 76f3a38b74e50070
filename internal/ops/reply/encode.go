package reply

import (
	"bufio"
	"cmp"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/internal/format/array"
	"github.com/eigenserve/eigenserve/internal/plot"
	"github.com/eigenserve/eigenserve/internal/wire"
	"github.com/eigenserve/eigenserve/internal/work/par"
)

// encode writes r in the sender's format. A bufio.Writer keeps its first error,
// so only Flush is checked for the small writes.
func (s sender) encode(out io.Writer, r *Reply) (err error) {
	w := writers.Get().(*bufio.Writer)
	w.Reset(out)
	defer writers.Put(w)
	defer w.Reset(nil)
	switch s.format {
	case JSON:
		err = cmp.Or(r.writeJSON(w, s.team, r.Arrays), w.WriteByte('\n'))
	case NPZ: // its meta.json
		err = r.writeJSON(w, s.team, nil)
	case CSV:
		err = array.WriteCSV(w, s.team, r.table())
	default:
		var figure plot.Figure
		if figure, err = r.Figure(); err == nil {
			err = figure.Write(w, plot.Format(s.format))
		}
	}
	if err != nil {
		return err
	}
	return w.Flush()
}

func (r *Reply) writeJSON(w *bufio.Writer, team par.Team, arrays []Array) error {
	var small any = struct {
		wire.Meta
		Columns []string `json:"columns,omitzero"`
	}{r.Meta, r.Columns}
	if r.Object != nil {
		small = r.Object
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
	members := r.Members
	if r.Nodes != nil && !r.Nodes.IsIndex() {
		members = append([]Member{NodeList("nodes", r.Nodes, r.Rows)}, members...)
	}
	for _, a := range arrays {
		key(a.Name)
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
func (r *Reply) showsIDs() bool {
	return r.Nodes != nil && (!r.Nodes.IsIndex() || r.Input != nil && (r.Input.IDHeader != "" || r.Input.Turned))
}

// isWide reports whether a CSV reply has one column a node, as the input had.
func (r *Reply) isWide() bool { return r.Nodes != nil && r.Input != nil && r.Input.Turned }

func (r *Reply) table() *array.Table {
	main := r.Arrays[0]
	t := &array.Table{Array: main.floats(), Columns: r.Columns, RowLabels: r.labels}
	if !r.showsIDs() {
		return t
	}
	if r.Input != nil {
		t.IDHeader = r.Input.IDHeader
	}
	t.RowIDs = make([]string, main.Shape[0])
	for i := range t.RowIDs {
		t.RowIDs[i] = r.Nodes.Text(rowOf(r.Rows, i))
	}
	if r.isWide() {
		if len(t.Columns)*len(t.RowIDs) != t.Len() {
			t.Columns = nil
		}
		return t.Transposed()
	}
	return t
}

func rowOf(rows []int, i int) int {
	if rows == nil {
		return i
	}
	return rows[i]
}
