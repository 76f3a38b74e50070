package kernel

import "slices"

// ScanWidth divides the lengths that the functions of this file take.
const ScanWidth = 32

// Largest returns max x[i]. x is not empty and holds no NaN.
func Largest[T Float](x []T) T {
	if len(x) == 0 || len(x)%ScanWidth != 0 {
		panic("kernel: Largest needs whole vectors")
	}
	return largest(x)
}

// ColumnDots sets sums to the product of each column of x with the same column
// of y. Their rows are contiguous and ScanWidth long, and y has at least x's.
func ColumnDots(x, y []float64, sums *[ScanWidth]float64) { columnDots(x, y[:len(x):len(y)], sums) }

func largestGo[T Float](x []T) T { return slices.Max(x) }

func columnDotsGo(x, y []float64, sums *[ScanWidth]float64) {
	clear(sums[:])
	for i, v := range x[:len(x)/ScanWidth*ScanWidth] {
		sums[i%ScanWidth] += v * y[i]
	}
}
