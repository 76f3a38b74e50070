package handlers_test

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/handlers"
	"github.com/eigenserve/eigenserve/internal/testkit/numtest"
	"github.com/eigenserve/eigenserve/test/servertest"
)

func TestWorkThatEndsWithinTheWaitIsNoJob(t *testing.T) {
	s, prefer := start(t), `Wait="600"; x, respond-async`
	reply := s.Post(t, "spectrum", gated(0), "Prefer", prefer).Expect(t, http.StatusOK)
	if timing := reply.Header.Get("Server-Timing"); strings.HasSuffix(timing, "compute;dur=0") {
		t.Errorf("the timing is %s", timing)
	}
	s.Post(t, "spectrum", `{"graph":{"edges":[[0,1]]},"k":9}`, "Prefer", prefer).Expect(t, http.StatusUnprocessableEntity)
	atRest(t, s)
}

func TestWorkThatOutlastsTheWaitGoesOnAsAJob(t *testing.T) {
	g := newGate()
	s := start(t, g.install)
	location := s.Post(t, "spectrum", gated(0), "Prefer", "respond-async, wait=1", "Accept", "application/x-npy").
		Expect(t, http.StatusAccepted).Header.Get("Location")
	if job := awaitJob(t, s, location, func(job api.Job) bool { return job.Progress > 0 }); job.Stage != "reduce" || job.Progress != 0.45 {
		t.Errorf("%+v", job)
	}
	accepted := func() float64 { return s.Metric(t, `eigenserve_request_duration_seconds_count{code="202"`) }
	servertest.Eventually(t, "the 202 is counted while its job runs", func() bool { return accepted() == 1 })
	close(g.open)
	awaitJob(t, s, location, ended)
	got, want := s.Get(t, location+"/result").Expect(t, http.StatusOK), s.Post(t, "spectrum", gated(0), "Accept", "application/x-npy")
	if !bytes.Equal(got.Body, want.Body) || g.started.Load() != 1 {
		t.Errorf("%d solves give %q, want one and %q", g.started.Load(), got.Body, want.Body)
	}
	atRest(t, s)
	if accepted() != 1 {
		t.Errorf("the 202 is counted %g times", accepted())
	}
}

func TestACallerGoesOnWaitingIfNoJobCanStart(t *testing.T) {
	g := newGate()
	s := start(t, g.install, func(e *engine.Config, _ *handlers.Config) { e.Queue = 0 })
	time.AfterFunc(1500*time.Millisecond, func() { close(g.open) })
	s.Post(t, "spectrum", gated(0), "Prefer", "respond-async, wait=1").Expect(t, http.StatusOK)
	atRest(t, s)
}

func TestAHeadStartEndsWithItsCallerOrItsJob(t *testing.T) {
	g := newGate()
	s := start(t, g.install)
	ctx, hangUp := context.WithCancel(t.Context())
	body := bytes.NewReader(numtest.Must(json.Marshal(gated(0)))(t))
	request := numtest.Must(http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/v1/spectrum", body))(t)
	request.Header.Set("Prefer", "respond-async, wait=600")
	go func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
		}
	}()
	g.await(t, 1)
	hangUp()
	g.await(t, 0)

	job := servertest.Decode[api.Job](t, s.Post(t, "spectrum", gated(1), "Prefer", "respond-async, wait=1"))
	g.await(t, 1)
	numtest.Must(api.NewClient(s.URL).CancelJob(t.Context(), job.ID))(t)
	g.await(t, 0)
	atRest(t, s)
}
