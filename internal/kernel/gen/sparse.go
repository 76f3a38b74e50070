package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const sliceHeight = 8

// sparseSignature takes a run of slices and one strip of columns. Widths and strides are in bytes.
const sparseSignature = "func(slices, width int, ptr, col *int32, val, diag, x, own, dst, first, second *T, " +
	"xStride, ownStride, dstStride, firstStride, secondStride int, product, shift, firstGain, secondGain, floor T)"

func init() {
	family("sparse",
		Kernel{Name: "rowProduct", Signature: sparseSignature, Emit: func(a *Asm) { stripProduct(a, 1) }},
		Kernel{Name: "sliceProduct", Signature: sparseSignature, Emit: func(a *Asm) { stripProduct(a, sliceHeight) }},
		Kernel{Name: "columnProduct", Signature: sparseSignature, Emit: columnProduct},
	)
}

// A sparseWalk holds the registers of a pass over slices. own, dst, first and
// second point at the current row.
type sparseWalk struct {
	*Asm
	height                                       int
	bytes                                        int // of a register in use
	mask                                         Mask
	ptr, col, val, diag, x                       Register
	own, dst, first, second                      Register
	product, shift, firstGain, secondGain, floor VecVirtual
}

func newSparseWalk(a *Asm, height int) *sparseWalk {
	return &sparseWalk{
		Asm: a, height: height, bytes: a.Bytes,
		ptr: a.Int("ptr"), col: a.Int("col"), val: a.Int("val"), diag: a.Int("diag"), x: a.Int("x"),
		own: a.Int("own"), dst: a.Int("dst"), first: a.Int("first"), second: a.Int("second"),
		product: a.Scalar("product"), shift: a.Scalar("shift"), floor: a.Scalar("floor"),
		firstGain: a.Scalar("firstGain"), secondGain: a.Scalar("secondGain"),
	}
}

// stripProduct has one body for each width that is a power of two from 16
// bytes to four vectors, and a masked one for any other width below a vector.
func stripProduct(a *Asm, height int) {
	w, stride, done := newSparseWalk(a, height), a.Int("xStride"), a.NewLabel("done")
	for width := 4 * a.Bytes; width >= 16; width /= 2 {
		a.CMPQ(a.Arg("width"), Const(width))
		a.Unless(a.JNE, func() {
			w.bytes = min(width, a.Bytes)
			w.strip(stride, width/w.bytes)
			a.JMP(LabelRef(done))
		})
	}
	lanes := a.Int("width")
	a.SHRQ(U8(bits.TrailingZeros(uint(a.Size))), lanes)
	w.bytes, w.mask = a.Bytes, a.FirstLanes(lanes)
	w.strip(stride, 1)
	a.Label(done)
}

// strip sums as many rows of a slice at once as half of the registers hold.
func (w *sparseWalk) strip(stride Register, vectors int) {
	rows := min(w.height, w.Registers/2/vectors)
	w.eachSlice(func() {
		for top := 0; top < w.height; top += rows {
			sums := w.Zeros(rows * vectors)
			w.eachEntry(func(col, val func(row int) Mem) {
				for r := range rows {
					offset, value := w.GP64(), w.Broadcast(val(top+r))
					w.MOVL(col(top+r), offset.As32())
					w.IMULQ(stride, offset)
					for v := range vectors {
						source := Mem{Base: w.x, Index: offset, Scale: 1, Disp: v * w.bytes}
						w.FMA(w.read(source), w.part(value), w.part(sums[r*vectors+v]))
					}
				}
			})
			for r := range rows {
				ownGain := w.shift
				if w.height > 1 {
					ownGain = w.ownGain(w.Broadcast(At(w.diag, (top+r)*w.Size)))
				}
				w.finish(ownGain, sums[r*vectors:][:vectors])
				w.advance(w.Arg("ownStride"), w.Arg("dstStride"), w.Arg("firstStride"), w.Arg("secondStride"))
			}
		}
	})
}

// columnProduct serves one contiguous column, with the rows of a slice in the
// lanes. Broadcasts and blends outrun the gather instructions on most CPUs.
func columnProduct(a *Asm) {
	w := newSparseWalk(a, sliceHeight)
	w.bytes = 32
	lanes := w.bytes / a.Size
	w.eachSlice(func() {
		sums := a.Zeros(sliceHeight / lanes)
		w.eachEntry(func(col, val func(row int) Mem) {
			for v, sum := range sums {
				a.FMA(val(v*lanes), w.gather(col(v*lanes), lanes), sum.AsY())
			}
		})
		for v := range sums {
			diagonal, step := a.Vec(), Const(w.bytes)
			a.VMOVUPS(At(w.diag, v*w.bytes), diagonal.AsY())
			w.finish(w.ownGain(diagonal), sums[v:v+1])
			w.advance(step, step, step, step)
		}
	})
}

// gather returns the elements of x whose indices start at col. Blends exist
// only for the first 16 registers, so it names its own.
func (w *sparseWalk) gather(col Mem, lanes int) Register {
	all, one := Y14, Y15
	broadcast, blend := pick(w, w.VBROADCASTSS, w.VBROADCASTSD), pick(w, w.VBLENDPS, w.VBLENDPD)
	for lane := range lanes {
		index := w.GP64()
		w.MOVL(col.Offset(4*lane), index.As32())
		source := Mem{Base: w.x, Index: index, Scale: uint8(w.Size)}
		if lane == 0 {
			broadcast(source, all)
			continue
		}
		broadcast(source, one)
		blend(U8(1<<lane), one, all, all)
	}
	return all
}

func (w *sparseWalk) eachSlice(body func()) {
	loop := w.NewLabel("slice")
	w.Label(loop)
	body()
	w.ADDQ(Const(4), w.ptr)
	w.ADDQ(Const(w.height*w.Size), w.diag)
	w.DECQ(w.Arg("slices"))
	w.JNE(LabelRef(loop))
}

// eachEntry runs body for each place along the rows of the current slice.
func (w *sparseWalk) eachEntry(body func(col, val func(row int) Mem)) {
	p, loop := w.GP64(), w.NewLabel("entry")
	w.MOVL(At(w.ptr, 0), p.As32())
	w.CMPL(p.As32(), At(w.ptr, 4))
	w.Unless(w.JEQ, func() {
		w.Label(loop)
		body(func(row int) Mem { return Mem{Base: w.col, Index: p, Scale: 4, Disp: 4 * row} },
			func(row int) Mem { return Mem{Base: w.val, Index: p, Scale: uint8(w.Size), Disp: w.Size * row} })
		w.ADDQ(Const(w.height), p)
		w.CMPL(p.As32(), At(w.ptr, 4))
		w.JNE(LabelRef(loop))
	})
}

// ownGain turns diagonal into product·diagonal + shift.
func (w *sparseWalk) ownGain(diagonal VecVirtual) VecVirtual {
	pick(w, w.VFMADD213PS, w.VFMADD213PD)(w.part(w.shift), w.part(w.product), w.part(diagonal))
	return diagonal
}

// finish scales the sums of a row, adds the other terms and stores the result.
func (w *sparseWalk) finish(ownGain VecVirtual, sums []VecVirtual) {
	for v, whole := range sums {
		sum, offset := w.part(whole), v*w.bytes
		w.Mul(w.part(w.product), sum, sum)
		w.FMA(w.read(At(w.own, offset)), w.part(ownGain), sum)
		w.FMA(w.read(At(w.first, offset)), w.part(w.firstGain), sum)
		w.FMA(w.read(At(w.second, offset)), w.part(w.secondGain), sum)
		w.Max(sum, w.part(w.floor), sum)
		w.Store(sum, At(w.dst, offset), w.mask)
	}
}

func (w *sparseWalk) advance(own, dst, first, second Op) {
	w.ADDQ(own, w.own)
	w.ADDQ(dst, w.dst)
	w.ADDQ(first, w.first)
	w.ADDQ(second, w.second)
}

// read is source as an operand: the memory itself, unless a mask calls for a load.
func (w *sparseWalk) read(source Mem) Op {
	if w.mask == nil {
		return source
	}
	return w.Load(source, w.mask)
}

// part is as much of v as the strip uses.
func (w *sparseWalk) part(v VecVirtual) Register {
	switch w.bytes {
	case 16:
		return v.AsX()
	case 32:
		return v.AsY()
	}
	return v
}
