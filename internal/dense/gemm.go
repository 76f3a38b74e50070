package dense

import "github.com/eigenserve/eigenserve/internal/par"

// An Op says whether a product reads an operand transposed.
type Op bool

// The two ways to read an operand.
const (
	Plain      Op = false
	Transposed Op = true
)

// Gemm sets c = alpha·op(a)·op(b) + beta·c. With beta = 0 it does not read c.
// c must not overlap a or b.
func Gemm[T Float](team par.Team, opA, opB Op, alpha T, a, b Matrix[T], beta T, c Matrix[T]) {
	inner := a.Cols
	if opA {
		inner = a.Rows
	}
	at := func(m Matrix[T], op Op, i, j int) T {
		if op {
			return m.At(j, i)
		}
		return m.At(i, j)
	}
	team.For(c.Rows, 16, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			for j := range c.Cols {
				var sum T
				for p := range inner {
					sum += at(a, opA, i, p) * at(b, opB, p, j)
				}
				if sum *= alpha; beta != 0 {
					sum += beta * c.At(i, j)
				}
				c.Set(i, j, sum)
			}
		}
	})
}
