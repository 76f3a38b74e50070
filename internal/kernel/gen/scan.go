package main

const sourceColumns = 32

func init() {
	family("scan",
		Kernel{Name: "largest", Signature: "func(x []T) T", Emit: largestElement},
		Kernel{Name: "columnDots", Signature: "func(x, y []float64, sums *[32]float64)", Emit: columnDots},
	)
}

func largestElement(a *Asm) {
	x, most := a.Base("x"), a.Load(At(a.Base("x"), 0), nil)
	a.While(a.Len("x"), a.Lanes, func() {
		a.Max(a.Load(At(x, 0), nil), most, most)
		a.ADDQ(Const(a.Bytes), x)
	})
	a.ReturnFirst(a.Reduce(a.Max, most))
}

func columnDots(a *Asm) {
	x, y, sums := a.Base("x"), a.Base("y"), a.Zeros(sourceColumns/a.Lanes)
	a.While(a.Len("x"), sourceColumns, func() {
		for i, sum := range sums {
			a.FMA(a.Load(At(x, i*a.Bytes), nil), a.Load(At(y, i*a.Bytes), nil), sum)
		}
		a.ADDQ(Const(sourceColumns*a.Size), x)
		a.ADDQ(Const(sourceColumns*a.Size), y)
	})
	out := a.Int("sums")
	for i, sum := range sums {
		a.Store(sum, At(out, i*a.Bytes), nil)
	}
}
