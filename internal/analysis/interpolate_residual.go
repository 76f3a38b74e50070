package analysis

import (
	"math"
	"slices"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/par"
)

// conclude checks the filled signal against the equations, and lists what stays unknown.
func (f *filling) conclude(team par.Team, patterns []*pattern) (Interpolated, error) {
	components := f.graph.Components()
	result := Interpolated{Signal: f.filled, Undetermined: []int{}}
	unread := make([]bool, components.Count)
	patternOf := make([]*pattern, f.filled.Cols)
	for _, p := range patterns {
		for c := range unread {
			unread[c] = unread[c] || !p.anchored.has(c)
		}
		for _, j := range p.columns {
			patternOf[j] = p
		}
	}
	for i, c := range components.Of {
		if unread[c] {
			result.Undetermined = append(result.Undetermined, i)
		}
	}
	if result.Residual = f.residual(team, patternOf); !(result.Residual <= math.MaxFloat64) {
		return Interpolated{}, fault.New(fault.Overflow, "signal", "the filled values overflow float64; scale the readings down")
	}
	return result, nil
}

// residual is the largest |mask·(x − y) + tau·L·x| / (1 + tau·‖L‖) in a column's
// units, or with tau = 0 the largest |L·x|/‖L‖ in a gap. ‖L‖ is 1 for the
// normalized Laplacian, and else the largest degree.
func (f *filling) residual(team par.Team, patternOf []*pattern) float64 {
	norm := f.heaviest
	if f.src.Kind() == graph.Normalized || norm == 0 {
		norm = 1
	}
	fidelity := 1 / (1 + f.tau*norm)
	smoothness := 1 - fidelity
	if f.tau == 0 {
		smoothness = 1
	}
	adjacency, worst := f.graph.Adjacency(), make([]float64, team.Size())
	team.For(f.filled.Rows, 1+(1<<12)/(1+f.filled.Cols), func(worker, lo, hi int) {
		most, product := worst[worker], make([]float64, f.filled.Cols)
		for i := lo; i < hi; i++ {
			if f.tau == 0 && !slices.ContainsFunc(f.readings.Row(i), math.IsNaN) {
				continue
			}
			neighbours, weights := adjacency.Row(i)
			f.laplacianRow(product, i, neighbours, weights, norm)
			for j, p := range patternOf {
				if !p.isFree.has(i) {
					continue
				}
				r := smoothness * (product[j] / f.unit[j])
				if p.known.has(i) {
					r += fidelity * (f.filled.At(i, j)/f.unit[j] - f.readings.At(i, j)/f.unit[j])
				}
				most = max(most, math.Abs(r))
			}
		}
		worst[worker] = most
	})
	return slices.Max(worst)
}

// laplacianRow sets product to row i of L·filled/norm.
func (f *filling) laplacianRow(product []float64, i int, neighbours []int32, weights []float64, norm float64) {
	dense.Scale(f.graph.Degrees()[i]/norm/f.root[i]/f.root[i], f.filled.Row(i), product)
	for k, j := range neighbours {
		gain := weights[k] / (norm * f.root[i] * f.root[j])
		for c, x := range f.filled.Row(int(j)) {
			product[c] -= gain * x
		}
	}
}
