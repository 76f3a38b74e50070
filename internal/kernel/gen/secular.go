package main

import (
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	family("secular",
		Kernel{Name: "rotate", Signature: "func(x, y []float64, c, s float64)", Emit: rotate},
		Kernel{Name: "rotateChain", Signature: "func(rows []float64, cols int, angles []float64)", Emit: rotateChain},
		Kernel{Name: "poleSums", Signature: "func(sums *[2]float64, poles, weights []float64, origin, offset float64)", Emit: poleSums},
		Kernel{Name: "rootProduct", Signature: "func(pole float64, poles, origins, offsets []float64) float64", Emit: rootProduct},
		Kernel{Name: "quotients", Signature: "func(dst, poles, weights []float64, origin, offset, factor float64)", Emit: quotients},
	)
}

func rotate(a *Asm) {
	x, y, c, s := a.Base("x"), a.Base("y"), a.Scalar("c"), a.Scalar("s")
	a.Sweep(a.Len("x"), 1, func(step Step) {
		oldX, oldY, newX := step.Load(x), step.Load(y), a.Vec()
		a.Mul(c, oldX, newX)
		a.FMA(s, oldY, newX)
		a.Mul(c, oldY, oldY)
		a.FMS(s, oldX, oldY)
		step.Store(newX, x)
		step.Store(oldY, y)
	})
}

// rotateChain takes a vector's worth of columns down the rows, with the row that both rotations share in a register.
func rotateChain(a *Asm) {
	top, stride := a.Base("rows"), a.Stride("cols")
	a.While(a.Int("cols"), a.Lanes, func() {
		row, angle, carried := a.Copy(top), a.Base("angles"), a.Load(At(top, 0), nil)
		a.While(a.Len("angles"), 2, func() {
			c, s, done := a.Broadcast(At(angle, 0)), a.Broadcast(At(angle, 8)), a.Vec()
			next := a.Load(Mem{Base: row, Index: stride, Scale: 1}, nil)
			a.Mul(s, next, done)
			a.FMA(c, carried, done)
			a.Store(done, At(row, 0), nil)
			a.Mul(c, next, next)
			a.FMS(s, carried, next)
			a.VMOVUPS(next, carried)
			a.ADDQ(stride, row)
			a.ADDQ(Const(16), angle)
		})
		a.Store(carried, At(row, 0), nil)
		a.ADDQ(Const(a.Bytes), top)
	})
}

// fillMasked sets the lanes of v outside mask to those of filler.
func (a *Asm) fillMasked(v, filler VecVirtual, mask Mask) {
	switch {
	case mask == nil:
	case a.AVX512():
		a.VBLENDMPD(v, filler, mask, v)
	default:
		a.VBLENDVPD(mask, v, filler, v)
	}
}

// poleDistances returns (poles − origin) − offset.
func (a *Asm) poleDistances(s Step, poles Register, origin, offset VecVirtual) VecVirtual {
	distance := s.Load(poles)
	a.Sub(origin, distance, distance)
	a.Sub(offset, distance, distance)
	return distance
}

func poleSums(a *Asm) {
	poles, weights, origin, offset := a.Base("poles"), a.Base("weights"), a.Scalar("origin"), a.Scalar("offset")
	one, sum, slope := a.Number(1), a.Zero(), a.Zero()
	a.Sweep(a.Len("poles"), 1, func(s Step) {
		inverse, term := a.poleDistances(s, poles, origin, offset), s.Load(weights)
		a.fillMasked(inverse, one, s.Mask)
		a.Div(inverse, one, inverse)
		a.Mul(inverse, term, term)
		a.Add(term, sum, sum)
		a.FMA(term, inverse, slope)
	})
	sums := a.Int("sums")
	a.StoreFirst(a.Reduce(a.Add, sum), At(sums, 0))
	a.StoreFirst(a.Reduce(a.Add, slope), At(sums, 8))
}

func rootProduct(a *Asm) {
	pole, poles, origins, offsets := a.Scalar("pole"), a.Base("poles"), a.Base("origins"), a.Base("offsets")
	one, product := a.Number(1), a.Number(1)
	a.Sweep(a.Len("poles"), 1, func(s Step) {
		ratio, gap := s.Load(origins), s.Load(poles)
		a.Sub(pole, ratio, ratio)
		a.Add(s.Load(offsets), ratio, ratio)
		a.Sub(pole, gap, gap)
		a.Div(gap, ratio, ratio)
		a.fillMasked(ratio, one, s.Mask)
		a.Mul(ratio, product, product)
	})
	a.ReturnFirst(a.Reduce(a.Mul, product))
}

func quotients(a *Asm) {
	dst, poles, weights := a.Base("dst"), a.Base("poles"), a.Base("weights")
	origin, offset, factor := a.Scalar("origin"), a.Scalar("offset"), a.Scalar("factor")
	a.Sweep(a.Len("poles"), 1, func(s Step) {
		quotient := s.Load(weights)
		a.Mul(factor, quotient, quotient)
		a.Div(a.poleDistances(s, poles, origin, offset), quotient, quotient)
		s.Store(quotient, dst)
	})
}
