package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eigenserve/eigenserve/internal/fault"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, location string) Store {
	t.Helper()
	s, err := Open(t.Context(), location)
	must(t, err)
	return s
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func put(ctx context.Context, s Store, key string, data []byte) error {
	return s.Put(ctx, key, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// get returns the bytes that the reader was handed, even if Get then failed.
func get(ctx context.Context, s Store, key string) (data []byte, err error) {
	err = s.Get(ctx, key, func(r io.Reader, size int64) (err error) {
		if data, err = io.ReadAll(r); err == nil && int64(len(data)) != size {
			return fmt.Errorf("read %d bytes of an object of size %d", len(data), size)
		}
		return err
	})
	return data, err
}

func wantObject(t *testing.T, s Store, key string, want []byte) {
	t.Helper()
	if got, err := get(t.Context(), s, key); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s: got %d bytes and error %v, want the %d that were put", key, len(got), err, len(want))
	}
}

// wantUnavailable checks that a client would be told advice and none of the secrets.
func wantUnavailable(t *testing.T, err error, advice string, secrets ...string) {
	t.Helper()
	e, ok := errors.AsType[*fault.Error](err)
	if !ok || e.Code != fault.Unavailable || !strings.Contains(e.Detail, advice) {
		t.Fatalf("got %v, want an unavailable store that says %q", err, advice)
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		t.Errorf("%v passes for the caller's own cancellation", err)
	}
	for _, secret := range secrets {
		if strings.Contains(e.Detail, secret) {
			t.Errorf("the detail %q shows %q", e.Detail, secret)
		}
	}
}

func onEveryMedium(t *testing.T, test func(*testing.T, Store)) {
	t.Run("memory", func(t *testing.T) { test(t, mustOpen(t, "memory")) })
	t.Run("folder", func(t *testing.T) { test(t, mustOpen(t, t.TempDir())) })
	t.Run("s3", func(t *testing.T) { test(t, mustOpen(t, newMockS3(t).location("1m"))) })
}

func TestObjectsComeBack(t *testing.T) {
	onEveryMedium(t, func(t *testing.T, s Store) {
		for _, size := range []int{0, 1, blockSize - 1, blockSize, blockSize + 1, 2 * blockSize, partSize + 5} {
			data := noise(size)
			must(t, put(t.Context(), s, "bases/a/full", data))
			wantObject(t, s, "bases/a/full", data)
			entry, err := s.Stat(t.Context(), "bases/a/full")
			if err != nil || entry.Size != int64(size) || time.Since(entry.Modified).Abs() > time.Hour {
				t.Errorf("Stat after putting %d bytes = %+v, %v", size, entry, err)
			}
		}
	})
}

func TestMissingObjects(t *testing.T) {
	onEveryMedium(t, func(t *testing.T, s Store) {
		must(t, put(t.Context(), s, "jobs/a/status", nil))
		must(t, put(t.Context(), s, "jobs/gone/status", nil))
		must(t, s.Delete(t.Context(), "jobs/gone/status"))
		for _, key := range []string{"graphs/a", "jobs/a", "jobs/a/status/x", "jobs/gone/status"} {
			_, getErr := get(t.Context(), s, key)
			_, statErr := s.Stat(t.Context(), key)
			if !errors.Is(getErr, ErrNotFound) || !errors.Is(statErr, ErrNotFound) {
				t.Errorf("%s: Get gives %v and Stat %v, want ErrNotFound", key, getErr, statErr)
			}
			must(t, s.Delete(t.Context(), key))
		}
		wantObject(t, s, "jobs/a/status", nil)
	})
}

func TestListIsInByteOrderAndPaged(t *testing.T) {
	// '-' and '.' sort before '/', so this is not the order of a walk through folders.
	keys := []string{"bases/a-b/k", "bases/a.b", "bases/a/full", "bases/a/k", "bases/ab/k", "graphs/a", "graphs/b"}
	onEveryMedium(t, func(t *testing.T, s Store) {
		for _, key := range slices.Backward(keys) {
			must(t, put(t.Context(), s, key, []byte(key)))
		}
		for _, c := range []struct {
			prefix, after string
			limit         int
			want          []string
		}{
			{"", "", 0, keys},
			{"bases/", "", 3, keys[:3]},
			{"bases/", keys[2], 3, keys[3:5]},
			{"bases/a", "", 0, keys[:5]},
			{"bases/a/", "", 0, keys[2:4]},
			{"gr", "graphs/a", 0, keys[6:]},
			{"models/", "", 0, nil},
			{"graphs/a/", "", 0, nil},
		} {
			entries, err := s.List(t.Context(), c.prefix, c.after, c.limit)
			must(t, err)
			if !slices.EqualFunc(entries, c.want, func(e Entry, key string) bool { return e.Key == key && e.Size == int64(len(key)) }) {
				t.Errorf("List(%q, %q, %d) = %v, want %v", c.prefix, c.after, c.limit, entries, c.want)
			}
		}
	})
}

func TestAFailedWriteKeepsTheOldObject(t *testing.T) {
	onEveryMedium(t, func(t *testing.T, s Store) {
		must(t, put(t.Context(), s, "graphs/a", []byte("old")))
		mine := errors.New("the caller's own")
		err := s.Put(t.Context(), "graphs/a", func(w io.Writer) error {
			_, _ = w.Write(noise(2 * blockSize))
			return mine
		})
		if !errors.Is(err, mine) || fault.CodeOf(err) == fault.Unavailable {
			t.Errorf("got %v, want the caller's error as it was", err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		err = s.Put(ctx, "graphs/a", func(w io.Writer) error {
			_, _ = w.Write([]byte("new"))
			cancel()
			return nil
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the cancellation", err)
		}
		wantObject(t, s, "graphs/a", []byte("old"))
	})
}

func TestSimultaneousWritersLeaveOneWholeObject(t *testing.T) {
	onEveryMedium(t, func(t *testing.T, s Store) {
		var group sync.WaitGroup
		for writer := range 4 {
			group.Go(func() {
				for range 5 {
					if err := put(t.Context(), s, "bases/a/full", bytes.Repeat([]byte{byte(writer)}, blockSize+writer)); err != nil {
						t.Error(err)
					}
					got, err := get(t.Context(), s, "bases/a/full")
					if err != nil || len(got) != blockSize+int(got[0]) || bytes.Count(got, got[:1]) != len(got) {
						t.Errorf("read a mixture of %d bytes, error %v", len(got), err)
					}
				}
			})
		}
		group.Wait()
	})
}

func TestPathLikeKeysAreRefused(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	for _, key := range []string{
		"..", "../a", "a/../b", "/a", "a//b", "./a", ".staging/a", `a\b`, "c:a", "a./b", "a b", "a\x00", "a%2fb", "é",
		strings.Repeat("a", longestName+1), strings.Repeat("a/", longestKey) + "a",
	} {
		_, getErr := get(t.Context(), s, key)
		_, statErr := s.Stat(t.Context(), key)
		_, listErr := s.List(t.Context(), key, "", 0)
		for _, err := range []error{put(t.Context(), s, key, nil), getErr, statErr, listErr, s.Delete(t.Context(), key)} {
			if fault.CodeOf(err) != fault.Invalid {
				t.Errorf("key %q gives %v, want a refusal", key, err)
			}
		}
	}
}

func TestTheMemoryStoreIsBounded(t *testing.T) {
	s := mustOpen(t, "memory?limit=1MiB")
	data := noise(400 << 10)
	for range 5 {
		must(t, put(t.Context(), s, "a", data))
	}
	must(t, put(t.Context(), s, "b", data))
	wantUnavailable(t, put(t.Context(), s, "c", data), "full")
	must(t, s.Delete(t.Context(), "a"))
	must(t, put(t.Context(), s, "c", data))
	wantObject(t, s, "b", data)
}

func TestBadLocationsNameTheWayOut(t *testing.T) {
	for location, want := range map[string]string{
		"":                 "give a folder",
		"gs://bucket":      "s3://bucket",
		"memory?size=1GiB": "limit=",
		"memory?limit=big": "limit=",
	} {
		if _, err := Open(t.Context(), location); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%q) gives %v, want a mention of %q", location, err, want)
		}
	}
}

// everyCall makes each call of a Store, all at once, and returns their errors.
func everyCall(t *testing.T, s Store) []error {
	errs := make([]error, 5)
	var group sync.WaitGroup
	group.Go(func() { errs[0] = put(t.Context(), s, "graphs/a", nil) })
	group.Go(func() { _, errs[1] = get(t.Context(), s, "graphs/a") })
	group.Go(func() { _, errs[2] = s.Stat(t.Context(), "graphs/a") })
	group.Go(func() { _, errs[3] = s.List(t.Context(), "graphs/", "", 0) })
	group.Go(func() { errs[4] = s.Delete(t.Context(), "graphs/a") })
	group.Wait()
	return errs
}
