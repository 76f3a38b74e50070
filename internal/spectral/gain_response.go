package spectral

import (
	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/graph"
)

// responseGain is θₖ on the k-th vector of the Fourier basis, and 0 on the rest.
func responseGain(f api.Filter, _ graph.Kind) (gain, error) {
	return gain{theta: f.Theta}, checkNumbers("theta", f.Theta, graph.MaxNodes)
}
