//go:build linux && trials

package deploy

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/test/servertest"
)

// sampleOf gives a graph from a seed, so that a test need not keep its graphs.
func sampleOf(seed uint64) *sample { return newSample([]int{10, 500, 8000}[seed%3], seed) }

// isStoredAs reports whether the graph with this id has the sample's xᵀLx.
func (s *sample) isStoredAs(t *testing.T, on servertest.Endpoint, id string) bool {
	t.Helper()
	l := servertest.Decode[api.LaplacianReply](t, on.Post(t, "laplacian", map[string]any{"graph": id, "laplacian": "combinatorial"}))
	if l.Shape[0] != len(s.signal) {
		return false
	}
	var roughness float64
	for p, value := range l.Values {
		roughness += s.signal[l.Rows[p]] * value * s.signal[l.Cols[p]]
	}
	return near(roughness, s.roughness)
}

// uploads records what callers have sent.
type uploads struct {
	lastSeed atomic.Uint64

	mu           sync.Mutex
	acknowledged map[string]uint64 // seeds, by id
	unanswered   []uint64
}

// send uploads a new graph or, one time in four, an old one, whose file is then replaced.
func (u *uploads) send(t *testing.T, to servertest.Endpoint) error {
	seed := u.lastSeed.Add(1)
	if seed%4 == 0 {
		seed = rand.Uint64N(seed)
	}
	info, err := decode[api.GraphInfo](to.Try(t.Context(), http.MethodPost, "/v1/graphs", sampleOf(seed).graph))
	u.mu.Lock()
	defer u.mu.Unlock()
	if err != nil {
		u.unanswered = append(u.unanswered, seed)
	} else {
		u.acknowledged[info.ID] = seed
	}
	return err
}

// verify checks the store's files that are not in seen, and that none is missing.
func (u *uploads) verify(t *testing.T, server servertest.Endpoint, store string, seen map[string]bool) {
	t.Helper()
	for _, path := range glob(t, store, "graphs", "*") {
		id := filepath.Base(path)
		if seen[id] {
			continue
		}
		seeds := slices.Clone(u.unanswered)
		slices.Reverse(seeds) // The latest are the likeliest.
		if seed, ok := u.acknowledged[id]; ok {
			seeds = []uint64{seed}
		}
		whole := slices.IndexFunc(seeds, func(seed uint64) bool { return sampleOf(seed).isStoredAs(t, server, id) })
		if whole < 0 {
			t.Fatalf("the stored graph %s is none that was sent", id)
		}
		u.acknowledged[id], seen[id] = seeds[whole], true // It has been served, so it must stay.
	}
	for id := range u.acknowledged {
		if !seen[id] {
			t.Fatalf("the graph %s was acknowledged and is lost", id)
		}
	}
}

// The page cache outlives a process, so this cannot show a missing fsync. The store's own tests do.
func TestKillDuringUploadsLosesNothing(t *testing.T) {
	const rounds = 50
	store, seen := t.TempDir(), map[string]bool{}
	sent := &uploads{acknowledged: map[string]uint64{}}
	staged := func() bool { return glob(t, store, ".staging", "*") != nil }
	cutWrites := 0
	for round := range rounds + 1 {
		server := servertest.Start(t, "--store", store)
		if staged() {
			t.Fatalf("round %d: half-written files were not swept", round)
		}
		if round == rounds {
			clear(seen)
		}
		sent.verify(t, server.Endpoint, store, seen)
		if round == rounds {
			break
		}

		calls := startLoad(t, slices.Repeat([]func() error{func() error { return sent.send(t, server.Endpoint) }}, 4)...)
		calls.await(t, 2)
		time.Sleep(rand.N(20 * time.Millisecond))
		// Every other round aims at a write.
		for start := time.Now(); round%2 == 0 && !staged() && time.Since(start) < time.Second; {
			time.Sleep(50 * time.Microsecond)
		}
		server.Kill()
		for _, err := range calls.stop() {
			if _, cut := errors.AsType[*url.Error](err); err != nil && !cut {
				t.Fatalf("round %d: %v", round, err)
			}
		}
		if staged() {
			cutWrites++
		}
	}
	t.Logf("%d graphs kept; %d uploads cut off; %d of %d kills fell inside a write", len(seen), len(sent.unanswered), cutWrites, rounds)
	if cutWrites == 0 {
		t.Error("no kill fell inside a write, so nothing was shown")
	}
}
