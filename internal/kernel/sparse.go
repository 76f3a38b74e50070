package kernel

import (
	"math"
	"math/bits"
	"unsafe"
)

// SliceHeight is the number of rows that a slice of a sparse matrix interleaves.
const SliceHeight = 8

// SparseRows is a run of rows of a sparse matrix, in slices of Height rows of
// one length. Slice s holds entry k of its row r at Ptr[s] + k·Height + r.
// A Height of 1 is CSR. With SliceHeight, Diag holds the rows' diagonal entries.
//
// The indices are trusted: Ptr ascends in steps of Height within Col and Val,
// and Col stays below Cols.
type SparseRows[T Float] struct {
	Height, Cols int
	Ptr, Col     []int32
	Val, Diag    []T
}

// A Block is a row-major matrix that starts at Data[0].
type Block[T Float] struct {
	Data   []T
	Stride int
}

// A SparseProduct sets
//
//	Dst = Product·A·X + Shift·X + Gain[0]·Add[0] + Gain[1]·Add[1]
//
// on Width columns, and then negative values to 0 if Rectify is set. X has a
// row for each column of A. Dst and Add hold only the rows at hand, the first
// of which is row Top of X. An addend without data is left out, and one may be
// Dst itself. Dst must not overlap X. A NaN or Inf in X may reach any row.
type SparseProduct[T Float] struct {
	Width, Top     int
	Dst, X         Block[T]
	Add            [2]Block[T]
	Gain           [2]T
	Product, Shift T
	Rectify        bool
}

// Multiply carries out p on the rows of a.
func (a *SparseRows[T]) Multiply(p *SparseProduct[T]) {
	slices, size := len(a.Ptr)-1, int(unsafe.Sizeof(T(0)))
	rows := slices * a.Height
	if rows <= 0 || p.Width <= 0 {
		return
	}
	// The kernels read every operand, so an absent one is a part of X with a gain of 0.
	x, own, add, gain, floor := p.X, Block[T]{Data: p.X.Data}, p.Add, p.Gain, T(math.Inf(-1))
	if a.Cols == 0 {
		x = Block[T]{Data: make([]T, p.Width)}
		own = x
	}
	if a.Height > 1 || p.Shift != 0 {
		own = Block[T]{x.Data[p.Top*x.Stride:], x.Stride}
	}
	for i := range add {
		if len(add[i].Data) == 0 {
			add[i], gain[i] = own, 0
		}
	}
	if p.Rectify {
		floor = 0
	}
	if !x.holds(a.Cols, p.Width) || !own.holds(rows, p.Width) || !p.Dst.holds(rows, p.Width) ||
		!add[0].holds(rows, p.Width) || !add[1].holds(rows, p.Width) ||
		a.Height != 1 && (a.Height != SliceHeight || len(a.Diag) < rows) {
		panic("kernel: a sparse product reaches outside its slices")
	}
	ptr, col, val, diag := &a.Ptr[0], unsafe.SliceData(a.Col), unsafe.SliceData(a.Val), unsafe.SliceData(a.Diag)
	column := p.Width == 1 && x.Stride == 1 && p.Dst.Stride == 1 && add[0].Stride == 1 && add[1].Stride == 1
	for j, width := 0, 0; j < p.Width; j += width {
		width = stripWidth[T](p.Width - j)
		switch {
		case a.Height == 1:
			rowProduct(slices, width*size, ptr, col, val, diag, &x.Data[j], &own.Data[j], &p.Dst.Data[j], &add[0].Data[j], &add[1].Data[j],
				x.Stride*size, own.Stride*size, p.Dst.Stride*size, add[0].Stride*size, add[1].Stride*size, p.Product, p.Shift, gain[0], gain[1], floor)
		case column:
			columnProduct(slices, size, ptr, col, val, diag, &x.Data[0], &own.Data[0], &p.Dst.Data[0], &add[0].Data[0], &add[1].Data[0],
				size, size, size, size, size, p.Product, p.Shift, gain[0], gain[1], floor)
		default:
			sliceProduct(slices, width*size, ptr, col, val, diag, &x.Data[j], &own.Data[j], &p.Dst.Data[j], &add[0].Data[j], &add[1].Data[j],
				x.Stride*size, own.Stride*size, p.Dst.Stride*size, add[0].Stride*size, add[1].Stride*size, p.Product, p.Shift, gain[0], gain[1], floor)
		}
	}
}

func (b Block[T]) holds(rows, width int) bool {
	return b.Stride >= 0 && len(b.Data) >= (rows-1)*b.Stride+width
}

// stripWidth is how many of the remaining columns the next call takes: four
// vectors, two, one, or a rest.
func stripWidth[T Float](remaining int) int {
	lanes := Lanes[T]()
	if remaining < lanes || active == portable {
		return remaining
	}
	return min(4*lanes, 1<<(bits.Len(uint(remaining))-1))
}
