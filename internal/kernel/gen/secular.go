package main

import (
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	family("secular",
		Kernel{Name: "rotate", Signature: "func(x, y []float64, c, s float64)", Emit: rotate},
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
