package servertest

import (
	"bytes"
	"context"
	"io"
	"mime/multipart"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/api"
)

// An Endpoint is the address of a server, or of a proxy before several.
type Endpoint struct{ URL string }

// A Reply has been read to its end.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// A Form is a multipart body. Its values are api.Files, bare strings, or anything else as JSON.
type Form map[string]any

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// Try sends one request, with no retry. body is nil, a string or bytes to send
// as they are, a Form, or a value to send as JSON. header has names and values in turn.
func (e Endpoint) Try(ctx context.Context, method, path string, body any, header ...string) (Reply, error) {
	data, contentType, err := Encode(body)
	if err != nil {
		return Reply{}, err
	}
	request, err := http.NewRequestWithContext(ctx, method, e.URL+path, bytes.NewReader(data))
	if err != nil {
		return Reply{}, err
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, data}, err
}

// Encode returns the bytes and the type of a body as Try takes it.
func Encode(body any) (data []byte, contentType string, err error) {
	switch body := body.(type) {
	case nil:
		return nil, "", nil
	case string:
		return []byte(body), "", nil
	case []byte:
		return body, "", nil
	case Form:
		return body.encode()
	}
	data, err = json.Marshal(body)
	return data, "application/json", err
}

func (f Form) encode() ([]byte, string, error) {
	var body bytes.Buffer
	w := multipart.NewWriter(&body) // A buffer takes every write.
	for name, value := range f {
		if file, ok := value.(api.File); ok {
			part, _ := w.CreateFormFile(name, file.Name)
			_, _ = part.Write(file.Data)
			continue
		}
		data, _, err := Encode(value)
		if err != nil {
			return nil, "", err
		}
		_ = w.WriteField(name, string(data))
	}
	err := w.Close()
	return body.Bytes(), w.FormDataContentType(), err
}

// Do is Try, and fails the test if there is no reply.
func (e Endpoint) Do(t testing.TB, method, path string, body any, header ...string) Reply {
	t.Helper()
	reply, err := e.Try(t.Context(), method, path, body, header...)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// Post calls an operation.
func (e Endpoint) Post(t testing.TB, operation string, body any, header ...string) Reply {
	t.Helper()
	return e.Do(t, http.MethodPost, "/v1/"+operation, body, header...)
}

// Get fetches a path.
func (e Endpoint) Get(t testing.TB, path string, header ...string) Reply {
	t.Helper()
	return e.Do(t, http.MethodGet, path, nil, header...)
}

// Decode fails the test unless the reply is a success, and returns its JSON.
func Decode[T any](t testing.TB, r Reply) (value T) {
	t.Helper()
	if r.Status >= http.StatusMultipleChoices {
		t.Fatalf("status %d: %.500s", r.Status, r.Body)
	}
	if err := json.Unmarshal(r.Body, &value); err != nil {
		t.Fatalf("%v in %.500s", err, r.Body)
	}
	return value
}

// Expect fails the test unless the reply has the given status.
func (r Reply) Expect(t testing.TB, status int) Reply {
	t.Helper()
	if r.Status != status {
		t.Fatalf("status %d, want %d: %.500s", r.Status, status, r.Body)
	}
	return r
}

// Metric is the sum of the series whose name and labels start with prefix.
func (e Endpoint) Metric(t testing.TB, prefix string) (sum float64) {
	t.Helper()
	for line := range strings.Lines(string(e.Get(t, "/metrics").Expect(t, http.StatusOK).Body)) {
		if strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			if err != nil {
				t.Fatal(err)
			}
			sum += value
		}
	}
	return sum
}

// Eventually polls until condition holds. Its limit is for a machine that is busy, and measures nothing.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
