package tensorio

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/memory"
)

// IsNPZ reports whether data starts as a zip archive does, which a .npz is.
func IsNPZ(data []byte) bool { return bytes.HasPrefix(data, []byte("PK\x03\x04")) }

// ReadNPZ reads a matrix that scipy.sparse.save_npz wrote, in any of its
// formats, or the only array of a file from numpy.savez.
func ReadNPZ(ctx context.Context, data []byte) (*Entries, error) {
	a, e, err := readNPZ(ctx, data)
	if err != nil || e != nil {
		return e, err
	}
	return Nonzeros(ctx, a)
}

// readNPZ returns a dense array or, if not nil, entries.
func readNPZ(ctx context.Context, data []byte) (Array, *Entries, error) {
	z, err := openNPZ(ctx, data)
	if err != nil {
		return Array{}, nil, err
	}
	if len(z.File) == 1 && strings.HasSuffix(z.File[0].Name, ".npy") {
		member, err := z.unpack(ctx, z.File[0])
		if err != nil {
			return Array{}, nil, err
		}
		a, err := ReadNPY(ctx, member)
		return a, nil, err
	}
	e, err := z.matrix(ctx)
	return Array{}, e, err
}

type npzFile struct {
	*zip.Reader
	packed    int // bytes in the archive
	allowance int // bytes that may still be unpacked
}

func openNPZ(ctx context.Context, data []byte) (*npzFile, error) {
	const bytesPerMember = 400 // what archive/zip keeps for each record of the directory
	if _, err := reserve(ctx, bytesPerMember*float64(bytes.Count(data, []byte("PK\x01\x02")))); err != nil {
		return nil, err
	}
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(".npz file", err)
	}
	r.RegisterDecompressor(zip.Deflate, flate.NewReader)
	return &npzFile{Reader: r, packed: len(data), allowance: MaxUnpacked}, nil
}

func (z *npzFile) find(name string) *zip.File {
	for _, f := range z.File {
		if f.Name == name+".npy" {
			return f
		}
	}
	return nil
}

func (z *npzFile) unpack(ctx context.Context, f *zip.File) ([]byte, error) {
	if f.UncompressedSize64 > uint64(z.allowance) {
		return nil, fault.New(fault.TooLarge, "", "the .npz file unpacks to more than the limit of %s", memory.Format(MaxUnpacked))
	}
	r, err := f.Open()
	if err != nil {
		return nil, damaged(".npz file", err)
	}
	defer r.Close()
	data, err := inflate(ctx, ".npz file", r, z.packed, f.UncompressedSize64, z.allowance)
	z.allowance -= len(data)
	return data, err
}

func (z *npzFile) member(ctx context.Context, name string) (npyFile, error) {
	f := z.find(name)
	if f == nil {
		var names []string
		for _, f := range z.File[:min(len(z.File), 8)] {
			names = append(names, f.Name)
		}
		return npyFile{}, fault.New(fault.Invalid, "", "the archive holds %s and no %s.npy; write it with scipy.sparse.save_npz, or send one array as .npy or CSV",
			fault.Quote(strings.Join(names, ", ")), name)
	}
	data, err := z.unpack(ctx, f)
	if err != nil {
		return npyFile{}, err
	}
	return openNPY(data)
}

// integers reads a member that holds indices.
func (z *npzFile) integers(ctx context.Context, name string) ([]int64, error) {
	f, err := z.member(ctx, name)
	if err != nil {
		return nil, err
	}
	if f.kind != 'i' && f.kind != 'u' || f.fortran && len(f.shape) > 1 {
		return nil, inconsistent("%s is not a C-ordered array of integers", name)
	}
	body, err := f.native(ctx)
	if err != nil || f.size == 8 {
		return view[int64](body), err
	}
	values, err := allocate[int64](ctx, len(body)/f.size)
	if err == nil {
		widen(values, body, f.kind, f.size)
	}
	return values, err
}

func inconsistent(format string, args ...any) error {
	return fault.New(fault.Invalid, "", "in the .npz file, "+format+"; write it again with scipy.sparse.save_npz", args...)
}

// A savedMatrix is the members that all of SciPy's formats share.
type savedMatrix struct {
	*npzFile
	rows, cols int64
	values     []float64
	shape      []int // of values
}

func (z *npzFile) matrix(ctx context.Context) (*Entries, error) {
	format, err := z.member(ctx, "format")
	if err != nil {
		return nil, err
	}
	m, err := z.shared(ctx)
	if err != nil {
		return nil, err
	}
	switch name := strings.ReplaceAll(string(format.body), "\x00", ""); name {
	case "coo":
		return m.coordinates(ctx)
	case "csr", "bsr":
		return m.compressed(ctx)
	case "csc":
		m.rows, m.cols = m.cols, m.rows
		e, err := m.compressed(ctx)
		if err != nil {
			return nil, err
		}
		return &Entries{Rows: e.Cols, Cols: e.Rows, Row: e.Col, Col: e.Row, Val: e.Val}, nil
	case "dia":
		return m.diagonals(ctx)
	default:
		return nil, inconsistent("the format %s is none of csr, csc, coo, bsr and dia", fault.Quote(name))
	}
}

func (z *npzFile) shared(ctx context.Context) (*savedMatrix, error) {
	shape, err := z.integers(ctx, "shape")
	if err != nil {
		return nil, err
	}
	if len(shape) != 2 || min(shape[0], shape[1]) < 0 {
		return nil, inconsistent("the shape %v is not that of a matrix", shape[:min(len(shape), MaxRank)])
	}
	if err := checkSides(float64(shape[0]), float64(shape[1])); err != nil {
		return nil, err
	}
	data, err := z.member(ctx, "data")
	if err != nil {
		return nil, err
	}
	values, err := npyValues[float64](ctx, data)
	return &savedMatrix{z, shape[0], shape[1], values, data.shape}, err
}

// set checks and stores entry p.
func (m *savedMatrix) set(e *Entries, p int, i, j int64, v float64) error {
	if uint64(i) >= uint64(m.rows) || uint64(j) >= uint64(m.cols) {
		return inconsistent("entry %d lies outside the matrix", p)
	}
	if math.IsNaN(v - v) {
		return fault.New(fault.Invalid, "", "entry %d of the .npz file is %v; values must be finite", p, v)
	}
	e.Row[p], e.Col[p], e.Val[p] = int32(i), int32(j), v
	return nil
}

// setRow stores entries from p on, and reports whether set would have accepted them all.
func (m *savedMatrix) setRow(e *Entries, p, i int, columns []int64) bool {
	rows, cols, values, given := e.Row[p:][:len(columns)], e.Col[p:][:len(columns)], e.Val[p:][:len(columns)], m.values[p:][:len(columns)]
	for q, j := range columns {
		v := given[q]
		if uint64(j) >= uint64(m.cols) || math.IsNaN(v-v) {
			return false
		}
		rows[q], cols[q], values[q] = int32(i), int32(j), v
	}
	return true
}

func (m *savedMatrix) newEntries(ctx context.Context, count int) (*Entries, error) {
	return newEntries(ctx, int(m.rows), int(m.cols), count, true)
}

func (m *savedMatrix) coordinates(ctx context.Context) (*Entries, error) {
	var row, col []int64
	var rowErr, colErr error
	if m.find("coords") != nil {
		row, rowErr = m.integers(ctx, "coords")
		row, col = row[:len(row)/2], row[len(row)/2:]
	} else {
		row, rowErr = m.integers(ctx, "row")
		col, colErr = m.integers(ctx, "col")
	}
	if err := cmp.Or(rowErr, colErr); err != nil {
		return nil, err
	}
	if len(row) != len(m.values) || len(col) != len(m.values) {
		return nil, inconsistent("%d values have %d rows and %d columns", len(m.values), len(row), len(col))
	}
	e, err := m.newEntries(ctx, len(m.values))
	for p := 0; p < len(m.values) && err == nil; p++ {
		err = m.set(e, p, row[p], col[p], m.values[p])
	}
	return e, err
}

// compressed reads rows of height×width blocks, which in CSR are single values.
func (m *savedMatrix) compressed(ctx context.Context) (*Entries, error) {
	starts, startsErr := m.integers(ctx, "indptr")
	columns, columnsErr := m.integers(ctx, "indices")
	if err := cmp.Or(startsErr, columnsErr); err != nil {
		return nil, err
	}
	height, width := int64(1), int64(1)
	if len(m.shape) == 3 {
		height, width = int64(max(m.shape[1], 1)), int64(max(m.shape[2], 1))
	}
	if int64(len(starts)-1)*height != m.rows || starts[0] != 0 || int64(len(columns))*height*width != int64(len(m.values)) {
		return nil, inconsistent("the lengths of indptr, indices and data do not fit the shape")
	}
	e, err := m.newEntries(ctx, len(m.values))
	if err != nil {
		return nil, err
	}
	p := 0
	for i, end := range starts[1:] {
		if end < starts[i] || end > int64(len(columns)) {
			return nil, inconsistent("indptr goes from %d to %d, with %d indices", starts[i], end, len(columns))
		}
		if height*width == 1 && m.setRow(e, p, i, columns[starts[i]:end]) {
			p = int(end)
			continue
		}
		for _, j := range columns[starts[i]:end] {
			j = min(max(j, -1), m.cols) // Still outside if it was, but safe to multiply.
			for r := range height {
				for c := range width {
					if err := m.set(e, p, int64(i)*height+r, j*width+c, m.values[p]); err != nil {
						return nil, err
					}
					p++
				}
			}
		}
	}
	e.truncate(p)
	return e, nil
}

// diagonals reads data[d][j] as the entry (j − offsets[d], j). What falls outside is padding.
func (m *savedMatrix) diagonals(ctx context.Context) (*Entries, error) {
	offsets, err := m.integers(ctx, "offsets")
	if err != nil {
		return nil, err
	}
	if len(m.shape) != 2 || m.shape[0] != len(offsets) {
		return nil, inconsistent("%d offsets have data of the shape %v", len(offsets), m.shape)
	}
	e, err := m.newEntries(ctx, len(m.values))
	if err != nil {
		return nil, err
	}
	p := 0
	for q, v := range m.values {
		j := int64(q % m.shape[1])
		if i := j - offsets[q/m.shape[1]]; v != 0 && j < m.cols && uint64(i) < uint64(m.rows) {
			if err := m.set(e, p, i, j, v); err != nil {
				return nil, err
			}
			p++
		}
	}
	e.truncate(p)
	return e, nil
}
