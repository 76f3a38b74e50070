package kernel_test

import (
	"testing"

	"github.com/eigenserve/eigenserve/internal/kernel"
	"github.com/eigenserve/eigenserve/internal/kernel/kerneltest"
	"github.com/eigenserve/eigenserve/internal/numtest"
)

func TestLargestFindsEveryPlace(t *testing.T) {
	kerneltest.EachSet(t, func(t *testing.T) {
		checkLargest[float32](t)
		checkLargest[float64](t)
	})
}

func checkLargest[T kernel.Float](t *testing.T) {
	x := kerneltest.Random[T](t, 1, 3*kernel.ScanWidth)
	for i := range x {
		x[i] -= 200
	}
	for i := range x {
		if x[i] = T(i - 100); kernel.Largest(x) != x[i] {
			t.Fatalf("Largest = %v with %v at %d", kernel.Largest(x), x[i], i)
		}
	}
}

func TestColumnDotsMatchesItsTwin(t *testing.T) {
	kerneltest.EachSet(t, func(t *testing.T) {
		for rows := range 5 {
			x, y := kerneltest.Random[float64](t, 1, rows*kernel.ScanWidth), kerneltest.Random[float64](t, 2, rows*kernel.ScanWidth)
			got, want := [kernel.ScanWidth]float64{1}, [kernel.ScanWidth]float64{2}
			kernel.ColumnDots(x, y, &got)
			kerneltest.Portable(func() { kernel.ColumnDots(x, y, &want) })
			numtest.AtMost(t, "difference from the twin", numtest.MaxDiff(got[:], want[:]), 1e-14)
		}
	})
}
