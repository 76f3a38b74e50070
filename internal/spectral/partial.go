package spectral

import (
	"context"

	"github.com/eigenserve/eigenserve/internal/par"
)

// DecomposePartial returns the k pairs at one end of the spectrum.
func DecomposePartial(ctx context.Context, team par.Team, src Source, k int, end End) (*Basis, error) {
	full, err := Decompose(ctx, team, src.Graph(), src.Kind())
	if err != nil {
		return nil, err
	}
	return full.Truncate(k, end).Form(ctx, team)
}
