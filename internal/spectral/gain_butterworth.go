package spectral

import (
	"cmp"
	"math"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/graph"
)

// butterworthGain is 1/√(1 + (λ/cutoff)^(2·order)).
func butterworthGain(f api.Filter, _ graph.Kind) (gain, error) {
	cutoff, errCutoff := aboveZero.read("cutoff", f.Cutoff)
	order, errOrder := aboveZero.read("order", f.Order)
	return gain{fades: true, at: func(lambda float64) float64 {
		return 1 / math.Hypot(1, math.Pow(lambda/cutoff, order))
	}}, cmp.Or(errCutoff, errOrder)
}
