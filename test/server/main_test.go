// Package server_test tries the real server as its users do.
package server_test

import (
	"testing"

	"github.com/eigenserve/eigenserve/test/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type object = map[string]any
