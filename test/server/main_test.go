// Package server_test tries the real server as its users do.
package server_test

import (
	"testing"

	"github.com/eigenserve/eigenserve/test/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type object = map[string]any

func check[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
