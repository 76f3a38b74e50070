//go:build linux

package deploy

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/eigenserve/eigenserve/test/servertest"
)

var damages = map[string]func([]byte) []byte{
	"a flipped bit": func(object []byte) []byte {
		object[len(object)/2] ^= 1
		return object
	},
	"a lost end": func(object []byte) []byte { return object[:len(object)*3/4] },
}

func damage(t *testing.T, path string, how func([]byte) []byte) {
	t.Helper()
	must(t, os.WriteFile(path, how([]byte(read(t, path))), 0o600))
}

// wantSound checks that a server has counted its store's failure, and is none the worse for it.
func wantSound(t *testing.T, server *servertest.Process) {
	t.Helper()
	server.Get(t, "/healthz").Expect(t, http.StatusOK)
	newSample(30, 99).transform(t, server.Endpoint, "")
	if server.Metric(t, "eigenserve_store_errors_total") == 0 {
		t.Error("no store error was counted")
	}
	servertest.Eventually(t, "only the cache holds memory", func() bool {
		return server.Metric(t, "eigenserve_memory_reserved_bytes") == server.Metric(t, "eigenserve_cache_bytes")
	})
}

// stop waits for a server to finish its writes and exit.
func stop(t *testing.T, server *servertest.Process) {
	t.Helper()
	server.Terminate()
	if code := server.Wait(); code != 0 {
		t.Fatalf("the exit code is %d", code)
	}
}

func TestADamagedGraphIsRefusedUntilItIsSentAgain(t *testing.T) {
	for name, how := range damages {
		t.Run(name, func(t *testing.T) {
			store := t.TempDir()
			s := newSample(100, 1).store(t, servertest.Start(t, "--store", store).Endpoint)
			damage(t, filepath.Join(store, "graphs", s.id), how)

			server := servertest.Start(t, "--store", store)
			reply, err := s.gft(t.Context(), server.Endpoint)
			must(t, err)
			if !bytes.Contains(reply.Expect(t, http.StatusNotFound).Body, []byte("damaged")) {
				t.Errorf("the reply does not name the cause: %s", reply.Body)
			}
			wantSound(t, server)
			s.store(t, server.Endpoint).transform(t, servertest.Start(t, "--store", store).Endpoint, "miss")
		})
	}
}

func TestADamagedBasisIsComputedAndStoredAgain(t *testing.T) {
	store := t.TempDir()
	server := servertest.Start(t, "--store", store)
	s := newSample(costlyNodes, 1).store(t, server.Endpoint)
	s.transform(t, server.Endpoint, "miss")
	stop(t, server)
	for _, how := range damages {
		bases := glob(t, store, "bases", s.id, "*")
		if len(bases) != 1 {
			t.Fatalf("the stored bases are %v, want one", bases)
		}
		damage(t, bases[0], how)
		server = servertest.Start(t, "--store", store)
		s.transform(t, server.Endpoint, "miss")
		wantSound(t, server)
		stop(t, server)
	}
	s.transform(t, servertest.Start(t, "--store", store).Endpoint, "store")
}
