//go:build linux

package deploy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/eigenserve/eigenserve/test/servertest"
)

const bucketName, accessKey, secretKey = "spectra", "dummy", "dummy-secret"

// startOnS3 runs a server whose store is the bucket at endpoint, which may be followed by options.
func startOnS3(t *testing.T, endpoint string, flags ...string) *servertest.Process {
	t.Helper()
	command := exec.Command(servertest.Binary(t), append(flags, "--store", "s3://"+bucketName+"/team?region=us-east-1&endpoint="+endpoint)...)
	command.Env = []string{"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_SESSION_TOKEN="}
	return servertest.StartCommand(t, command)
}

// A mockS3 works until a test has it answer otherwise.
type mockS3 struct {
	*httptest.Server
	working http.HandlerFunc
	current atomic.Pointer[http.HandlerFunc]
}

func startMockS3(t *testing.T) *mockS3 {
	t.Helper()
	objects := s3mem.New()
	must(t, objects.CreateBucket(bucketName))
	m := &mockS3{working: gofakes3.New(objects).Server().ServeHTTP}
	m.answer(m.working)
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*m.current.Load())(w, r) }))
	t.Cleanup(m.Close)
	return m
}

func (m *mockS3) answer(with http.HandlerFunc) { m.current.Store(&with) }

func stall(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // Only then does net/http notice that the caller has left.
	<-r.Context().Done()
}
