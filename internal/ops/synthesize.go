package ops

import (
	"strings"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/format/array"
	"github.com/eigenserve/eigenserve/internal/ops/reply"
	"github.com/eigenserve/eigenserve/internal/spectral/filter"
	"github.com/eigenserve/eigenserve/internal/wire"
)

func init() { define("synthesize", reply.ArrayFormats, synthesizeRequest{}) }

// A synthesizeRequest asks for the signal that has the given coefficients in a bank.
type synthesizeRequest struct {
	onLaplacian
	accuracyFields
	Coefficients doubles   `field:"coefficients,required,nodes,rank=3"`
	Bank         wire.Bank `field:"bank,required"`
}

func (q *synthesizeRequest) run(c *call) (*reply.Reply, error) {
	c.adoptLaplacian(q.Bank.Filters...)
	coefficients, input := q.Coefficients.values, q.Coefficients.Table
	bands, err := filter.Bands(q.Bank)
	if err != nil {
		return nil, err
	}
	shape := []int{coefficients.Rows, coefficients.Cols / bands}
	switch rank := len(input.Shape); {
	case rank < 3 && coefficients.Cols == bands:
		shape = shape[:1]
	case rank == 3 && input.Shape[2] == bands:
	case rank == 2 && signalColumns(input.Columns, bands) != nil && coefficients.Cols%bands == 0: // As analyze writes CSV.
	default:
		return nil, fault.New(fault.Invalid, "coefficients",
			"the array has the shape %v, and the bank %d bands; send [n][%[2]d] or [n][F][%[2]d], as analyze returns it", input.Shape, bands)
	}
	y, err := filter.Synthesize(c.ctx, c.team, c.source, q.Bank, coefficients, q.options())
	if err != nil {
		return nil, err
	}
	like := &array.Table{Array: array.Array{Shape: shape}, IDHeader: input.IDHeader, Columns: signalColumns(input.Columns, bands)}
	like.Frame = input.Frame
	r := c.signalReply("signal", result(c, y.Signal, like), like)
	r.Meta = framedMeta(y)
	return r, nil
}

// signalColumns undoes bandColumns, or returns nil for other names.
func signalColumns(flattened []string, bands int) (names []string) {
	for i := 0; i < len(flattened); i += bands {
		name, ok := strings.CutSuffix(flattened[i], "_band_0")
		if !ok {
			return nil
		}
		names = append(names, name)
	}
	return names
}
