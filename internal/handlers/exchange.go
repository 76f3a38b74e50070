package handlers

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/internal/ops/reply"
	"github.com/eigenserve/eigenserve/internal/scan"
	"github.com/eigenserve/eigenserve/internal/work/par"
)

// An exchange is one request and its reply. As a ResponseWriter it adds the
// headers that every reply has, and cuts off a client who stops reading.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	server  *Server
	id      string
	start   time.Time
	status  int  // 0 until the header is sent
	unread  bool // the client may have more of a body to send
	timing  timing
	route   string
	record  func(*exchange, time.Duration) // nil once it has been called
}

// timing is the time spent in each stage before the reply.
type timing struct{ Decode, Queue, Compute time.Duration }

func (t timing) String() string {
	b := make([]byte, 0, 128)
	for i, d := range []time.Duration{t.Decode, t.Queue, t.Compute} {
		b = append(b, [...]string{"decode;dur=", ", queue;dur=", ", compute;dur="}[i]...)
		b = scan.AppendFloat(b, float64(d.Microseconds())/1000)
	}
	return string(b)
}

var requestIDForm = regexp.MustCompile(`^[\w.-]{1,64}$`)

// wrap gives h its guard, error replies, metrics and log line. route is a
// pattern and never a path, which keeps the number of metric series fixed.
func (s *Server) wrap(route string, access access, h handler) http.HandlerFunc {
	record := s.metrics.recorder(route)
	return func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{ResponseWriter: w, request: r, server: s, id: r.Header.Get("X-Request-Id"), start: time.Now(),
			route: route, record: record}
		if x.id == "" || !requestIDForm.MatchString(x.id) {
			x.id = strconv.FormatUint(rand.Uint64()|1<<63, 16)
		}
		x.unread = r.ContentLength != 0
		if x.unread {
			x.readBy(x.start.Add(s.ClientTimeout)) // net/http reads what a handler leaves of a body.
		}
		err := s.guard.check(r, access)
		if err == nil {
			err = par.Guard(func() error { return h(x) })
		}
		cutShort := err != nil && x.status != 0
		if err != nil && !cutShort {
			x.fail(err)
		}
		x.end(err)
		if cutShort {
			panic(http.ErrAbortHandler) // Breaks the connection, so that half a reply cannot pass for a whole one.
		}
		if err != nil && x.unread && x.status != http.StatusRequestTimeout {
			x.discardBody()
		}
	}
}

// end counts and logs the exchange, once.
func (x *exchange) end(err error) {
	if x.record != nil {
		took := time.Since(x.start)
		x.record(x, took)
		x.record = nil
		x.log(took, err)
	}
}

// answerEarly ends the exchange while its handler is still at work. The connection, which would have to wait for that, ends too.
func (x *exchange) answerEarly(answer func() error) {
	x.Header().Set("Connection", "close")
	control := http.NewResponseController(x.ResponseWriter)
	x.end(cmp.Or(answer(), control.Flush()))
	if connection, _, err := control.Hijack(); err == nil {
		_ = connection.Close()
	}
}

func (x *exchange) log(took time.Duration, err error) {
	level := slog.LevelDebug
	switch {
	case x.status == http.StatusInternalServerError:
		level = slog.LevelError
	case err != nil || took > time.Second:
		level = slog.LevelInfo
	}
	if !x.server.Log.Enabled(context.Background(), level) {
		return
	}
	attrs := []any{"id", x.id, "method", methodLabel(x.request.Method), "route", x.route, "status", x.status, "seconds", took.Seconds()}
	if err != nil && x.status != statusClientLeft {
		attrs = append(attrs, logAttrs(err)...)
	}
	x.server.Log.Log(context.Background(), level, "request", attrs...)
}

func (x *exchange) WriteHeader(status int) {
	x.status = status
	header, values := x.Header(), []string{x.id, x.timing.String(), "nosniff"}
	header["X-Request-Id"], header["Server-Timing"], header["X-Content-Type-Options"] = values[0:1:1], values[1:2:2], values[2:]
	x.ResponseWriter.WriteHeader(status)
}

// Write gives the client ClientTimeout for each mebibyte. The server's own
// WriteTimeout would count the computation too.
func (x *exchange) Write(p []byte) (written int, err error) {
	if x.status == 0 {
		x.WriteHeader(http.StatusOK)
	}
	for written < len(p) && err == nil {
		_ = http.NewResponseController(x.ResponseWriter).SetWriteDeadline(time.Now().Add(x.server.ClientTimeout))
		var n int
		n, err = x.ResponseWriter.Write(p[written:min(len(p), written+1<<20)])
		written += n
	}
	return written, err
}

func (x *exchange) readBy(deadline time.Time) {
	_ = http.NewResponseController(x.ResponseWriter).SetReadDeadline(deadline) // A closed connection fails at the read.
}

func (x *exchange) send(status int, contentType string, body []byte) error {
	x.Header().Set("Content-Type", contentType)
	x.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.WriteHeader(status)
	_, err := x.Write(body)
	return err
}

func (x *exchange) sendJSON(status int, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return x.send(status, string(reply.JSON), append(body, '\n'))
}
