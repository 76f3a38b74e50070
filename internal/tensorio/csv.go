package tensorio

import (
	"context"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/par"
)

func readCSV(context.Context, par.Team, []byte, Options) (*Table, error) {
	return nil, fault.New(fault.Invalid, "", "send the array as JSON, .npy, .npz or .mtx")
}
