package spectral

import (
	"math"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/graph"
)

// heatGain is exp(−τλ). A negative τ sharpens.
func heatGain(f api.Filter, _ graph.Kind) (gain, error) {
	tau, err := anyNumber.read("tau", f.Tau)
	return gain{fades: tau > 0, at: func(lambda float64) float64 { return math.Exp(-tau * lambda) }}, err
}
