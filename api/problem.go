package api

import (
	"fmt"

	"github.com/eigenserve/eigenserve/internal/fault"
)

// A Code is the stable kind of a Problem.
type Code = fault.Code

// The codes, with their HTTP status.
const (
	CodeMalformed        = fault.Malformed        // 400: the bytes cannot be parsed
	CodeUnauthorized     = fault.Unauthorized     // 401: no valid bearer key
	CodeForbidden        = fault.Forbidden        // 403: a foreign Host or origin
	CodeNotFound         = fault.NotFound         // 404: no such route, graph, model or job
	CodeMethodNotAllowed = fault.MethodNotAllowed // 405
	CodeNotAcceptable    = fault.NotAcceptable    // 406: the reply has no such format
	CodeTimeout          = fault.Timeout          // 408: the client stalled
	CodeNotReady         = fault.NotReady         // 409: the job has no result
	CodeTooLarge         = fault.TooLarge         // 413: past a limit; retrying cannot help
	CodeInvalid          = fault.Invalid          // 422: parsable but wrong
	CodeUnknownField     = fault.UnknownField     // 422
	CodeAsymmetric       = fault.Asymmetric       // 422: set Symmetrize
	CodeDuplicateEdge    = fault.DuplicateEdge    // 422: set Duplicates
	CodeOverflow         = fault.Overflow         // 422: the result is not finite
	CodeInaccurate       = fault.Inaccurate       // 422: no method reaches the tolerance
	CodeInternal         = fault.Internal         // 500
	CodeBusy             = fault.Busy             // 503: the queue or the memory is full for now
	CodeUnavailable      = fault.Unavailable      // 503: the store is failing, or the server is stopping
)

// A Problem is an error from the server, in the form of RFC 9457.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   Code   `json:"code"`
	// Detail names the value at fault and the way out.
	Detail string `json:"detail"`
	// Field is a path into the request, such as "graph.edges[3]".
	Field     string `json:"field,omitzero"`
	RequestID string `json:"request_id,omitzero"`
}

func (p *Problem) Error() string {
	if p.Field == "" {
		return fmt.Sprintf("eigenserve: %s (%d): %s", p.Code, p.Status, p.Detail)
	}
	return fmt.Sprintf("eigenserve: %s (%d): %s: %s", p.Code, p.Status, p.Field, p.Detail)
}
