package handlers

import (
	"errors"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/fault"
)

var statuses = map[fault.Code]int{
	fault.Malformed:        http.StatusBadRequest,
	fault.Unauthorized:     http.StatusUnauthorized,
	fault.Forbidden:        http.StatusForbidden,
	fault.NotFound:         http.StatusNotFound,
	fault.MethodNotAllowed: http.StatusMethodNotAllowed,
	fault.NotAcceptable:    http.StatusNotAcceptable,
	fault.Timeout:          http.StatusRequestTimeout,
	fault.NotReady:         http.StatusConflict,
	fault.TooLarge:         http.StatusRequestEntityTooLarge,
	fault.Invalid:          http.StatusUnprocessableEntity,
	fault.UnknownField:     http.StatusUnprocessableEntity,
	fault.Asymmetric:       http.StatusUnprocessableEntity,
	fault.DuplicateEdge:    http.StatusUnprocessableEntity,
	fault.Overflow:         http.StatusUnprocessableEntity,
	fault.Inaccurate:       http.StatusUnprocessableEntity,
	fault.Internal:         http.StatusInternalServerError,
	fault.Busy:             http.StatusServiceUnavailable,
	fault.Unavailable:      http.StatusServiceUnavailable,
}

// statusClientLeft is what metrics and logs record for a caller who hung up, as in nginx.
const statusClientLeft = 499

// problemOf describes err to a caller. Only a fault's words leave the server.
func problemOf(err error, requestID string) *api.Problem {
	if p, ok := errors.AsType[*api.Problem](err); ok {
		return p
	}
	f, ok := errors.AsType[*fault.Error](err)
	if !ok {
		f = &fault.Error{Code: fault.Internal, Detail: "the server failed; its log has the cause under this request's id"}
	}
	status := statuses[f.Code]
	return &api.Problem{
		Title: http.StatusText(status), Status: status, Code: f.Code, RequestID: requestID,
		Detail: strings.ToValidUTF8(f.Detail, "\uFFFD"), Field: strings.ToValidUTF8(f.Field, "\uFFFD"),
	}
}

func (x *exchange) fail(err error) {
	if gone := x.request.Context().Err(); gone != nil && errors.Is(err, gone) {
		x.WriteHeader(statusClientLeft)
		return
	}
	problem := problemOf(err, x.id)
	switch problem.Status {
	case http.StatusServiceUnavailable:
		x.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		x.Header().Set("WWW-Authenticate", `Bearer realm="eigenserve"`)
	}
	if x.unread { // The reply goes out at once, and tells a client who listens to stop sending.
		x.Header().Set("Connection", "close")
		_ = http.NewResponseController(x.ResponseWriter).EnableFullDuplex() // HTTP/1 has it.
	}
	body, _ := json.Marshal(problem) // Valid strings and a number cannot fail.
	_ = x.send(problem.Status, "application/problem+json", append(body, '\n'))
}
