package plot

import "slices"

// strips is about the width of a figure in points: finer detail cannot be seen.
const strips = 600

type point struct{ x, y float64 }

// thin keeps, of n points in order of x, the two ends and the lowest and the
// highest in each vertical strip, so that no peak is lost.
func thin(n int, at func(i int) point) []point {
	keep := make([]int, 0, min(n, 2*strips+4))
	if n <= 2*strips {
		for i := range n {
			keep = append(keep, i)
		}
	} else {
		keep = append(appendExtremes(append(keep, 0), n, at), n-1)
	}
	points := make([]point, 0, len(keep))
	for _, i := range slices.Compact(keep) {
		points = append(points, at(i))
	}
	return points
}

func appendExtremes(keep []int, n int, at func(i int) point) []int {
	left := at(0).x
	width := (at(n-1).x - left) / strips
	for i, strip := 0, 1; i < n; strip++ {
		right := left + float64(strip)*width
		start, low, high := i, i, i
		for ; i < n && (strip == strips || at(i).x <= right); i++ {
			if y := at(i).y; y < at(low).y {
				low = i
			} else if y > at(high).y {
				high = i
			}
		}
		if i > start {
			keep = append(keep, min(low, high), max(low, high))
		}
	}
	return keep
}
