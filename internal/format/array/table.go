package array

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/format/npy"
	"github.com/eigenserve/eigenserve/internal/linalg/sparse"
	"github.com/eigenserve/eigenserve/internal/scan"
	"github.com/eigenserve/eigenserve/internal/work/memory"
	"github.com/eigenserve/eigenserve/internal/work/par"
)

// A Table is an array with the labels that its file gave it.
type Table struct {
	Array
	Sparse    *sparse.CSR[float64] // in place of the values, for a sparse file
	RowIDs    []string             // nil unless the rows are keyed by node
	IDHeader  string               // the name of the column of ids
	RowLabels []string             // a column of text, which WriteCSV puts before the values
	Columns   []string             // nil unless the file names them
	Classes   []string             // if the values were text: its distinct cells in byte order, of which the values are indices
	Turned    bool                 // the rows were the file's columns
	Frame     Frame

	chosen  bool // the reader has applied Layout.Columns
	aligned bool // ids have put the rows in the graph's order
}

// Options says what the reader of an array accepts and expects.
type Options struct {
	Layout
	AllowMissing bool // read null, NaN and empty cells as NaN, and not as errors
	AllowBool    bool // read true and false as 1 and 0
	Labels       bool // read one column of text as classes
	Coordinates  bool // the rows are points: columns of latitude and longitude stand alone

	// Rows and IsNode describe the graph of a per-node array, and are zero for
	// other arrays. They settle what a CSV file leaves open; they check nothing.
	Rows   int
	IsNode func(id string) bool
	// Numbered says that the nodes are 0 to Rows−1, and lets the reader align the rows to them.
	Numbered bool
}

// Read reads an array file, gzipped or not, in the format that its first bytes
// or else its name tell. Without a name it is JSON: nested arrays, or an object
// keyed by node. The values may alias data, and are finite but for allowed gaps.
func Read(ctx context.Context, team par.Team, name string, data []byte, o Options) (*Table, error) {
	switch {
	case o.Header != nil && !Takes("header", name, data):
		return nil, fault.New(fault.Invalid, "header", "applies only to delimited text; leave it out")
	case o.Member != "" && !Takes("member", name, data):
		return nil, fault.New(fault.Invalid, "member", "applies only to a .npz file; leave it out")
	}
	t, err := readAnyFormat(ctx, team, name, data, o)
	if err == nil && o.Columns != nil && !t.chosen {
		err = t.keepColumns(ctx, o.Columns)
	}
	if err == nil && o.Transposes() {
		err = t.turn(ctx, o.IsNode)
	}
	return t, err
}

func readAnyFormat(ctx context.Context, team par.Team, name string, data []byte, o Options) (*Table, error) {
	if o.Transposes() {
		o.Rows = 0
	}
	if name == "" && !npy.Is(data) {
		return readJSONTable(ctx, team, data, o)
	}
	name, data, err := Unpack(ctx, name, data)
	extension := strings.ToLower(filepath.Ext(name))
	switch err := cmp.Or(err, RefuseForeign(extension, data)); {
	case err != nil:
		return nil, err
	case npy.Is(data) || extension == ".npy":
		return readNPYTable(ctx, team, data, o)
	case IsNPZ(data) || extension == ".npz":
		z := openNPZ(ctx, data)
		t, err := z.table(team, o)
		return t, cmp.Or(z.err, err)
	}
	text, err := Text(ctx, data)
	switch first := scan.First(text); {
	case err != nil:
		return nil, err
	case IsMatrixMarket(text) || extension == ".mtx":
		a, e, err := readMatrixMarket(ctx, team, text, o)
		return newTable(ctx, team, a, e, err, o)
	case extension == ".json" || (first == '[' || first == '{') && extension != ".csv" && extension != ".tsv":
		return readJSONTable(ctx, team, text, o)
	}
	return readCSV(ctx, team, text, o)
}

func (z *npzFile) table(team par.Team, o Options) (*Table, error) {
	if o.Member == "" && z.isFrame() {
		return z.frame(team, o)
	}
	_, dense, m := z.choose(o.Member, nil)
	if m == nil {
		return readNPYTable(z.ctx, team, dense, o)
	}
	if rows := m.canonical(); rows != nil && (o.Rows == 0 || rows.Rows == o.Rows) {
		return &Table{Array: Array{Shape: []int{rows.Rows, rows.Cols}}, Sparse: rows}, nil
	}
	e, err := m.entries()
	return newTable(z.ctx, team, Array{}, e, err, o)
}

// newTable wraps what a reader returned: an error, entries or a dense array.
func newTable(ctx context.Context, team par.Team, a Array, e *Entries, err error, o Options) (*Table, error) {
	if err != nil {
		return nil, err
	}
	if e == nil && a.Finite(team) {
		return &Table{Array: a}, nil
	}
	if e == nil {
		return &Table{Array: a}, a.CheckFinite(o.AllowMissing)
	}
	if o.Rows > 0 && e.Rows != o.Rows {
		return nil, fault.New(fault.Invalid, "", "has %d rows, but the graph has %d nodes; send one row a node", e.Rows, o.Rows)
	}
	compressed, err := e.compress(ctx)
	return &Table{Array: Array{Shape: []int{e.Rows, e.Cols}}, Sparse: compressed}, err
}

// Densify writes out the zeros of a sparse table, and leaves others as they are.
func (t *Table) Densify(ctx context.Context) error {
	if t.Sparse == nil {
		return nil
	}
	size := 8 * float64(t.Sparse.Rows) * float64(t.Sparse.Cols)
	if _, err := memory.Reserve(ctx, size, "writing out the sparse matrix", "send fewer columns"); err != nil {
		return err
	}
	t.F64, t.Sparse = t.Sparse.Dense().Data, nil
	return nil
}

func readJSONTable(ctx context.Context, team par.Team, data []byte, o Options) (*Table, error) {
	if o.Labels {
		if t, err := readJSONLabels(ctx, data); t != nil || err != nil {
			return t, err
		}
	}
	if scan.First(data) == '{' {
		return readKeyed(ctx, team, data, o)
	}
	a, err := ReadJSON(ctx, team, data, o)
	return &Table{Array: a}, err
}

// readKeyed reads an object whose members are the rows.
func readKeyed(ctx context.Context, team par.Team, data []byte, o Options) (*Table, error) {
	const bytesPerValue, bytesPerID = 24, 128 // with the room that growing lists and the set of names take
	size := len(data) + bytesPerValue*scan.Count(data, ',') + bytesPerID*scan.Count(data, ':')
	if err := reserve(ctx, float64(size)); err != nil {
		return nil, err
	}
	t := &Table{RowIDs: []string{}}
	var rowShape []int
	err := EachMember(data, func(id string, value []byte) error {
		row, err := ReadJSON(memory.Unlimited(context.Background()), team.Alone(), value, o) // Its memory is booked above.
		if len(t.RowIDs) == 0 {
			rowShape = row.Shape
		}
		if err == nil && (!slices.Equal(row.Shape, rowShape) || len(rowShape) == MaxRank) {
			err = fault.New(fault.Invalid, "", "has the shape %v, but the first node's has %v; all must be the same, in under %d dimensions",
				row.Shape, rowShape, MaxRank)
		}
		if err != nil {
			return fault.Within("["+fault.Quote(id)+"]", err)
		}
		t.RowIDs, t.F64 = append(t.RowIDs, id), append(t.F64, row.F64...)
		return context.Cause(ctx)
	})
	t.Shape = append([]int{len(t.RowIDs)}, rowShape...)
	return t, err
}
