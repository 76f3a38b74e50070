package engine

import (
	"context"

	"github.com/eigenserve/eigenserve/internal/fault"
)

// smallInput is the size of request that is cheap to read.
const smallInput = 1 << 20

// Intake admits a request body until release is called. Large bodies get a
// quarter of the budget between them, or go one at a time. If they could fill
// it, each would wait for memory that the others hold, and none would be worked on.
func (e *Engine) Intake(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes <= smallInput {
		return func() {}, nil
	}
	share := min(bytes, e.intakeLimit())
	patient, cancel := context.WithTimeout(ctx, e.config.Patience)
	defer cancel()
	switch {
	case e.intake.Acquire(patient, share) == nil:
		return func() { e.intake.Release(share) }, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, fault.New(fault.Busy, "", "other large requests take up the memory for bodies; retry shortly")
}

func (e *Engine) intakeLimit() int64 { return e.config.Memory / 4 }
