// Package servertest builds the real server and runs it on loopback for tests.
package servertest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

var buildFolder string

// Main is the TestMain of a package that starts servers. It removes their binary afterwards.
func Main(m *testing.M) {
	var err error
	if buildFolder, err = os.MkdirTemp("", "eigenserve-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildFolder)
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	if buildFolder == "" {
		return "", errors.New("the package's TestMain must call servertest.Main")
	}
	binary := filepath.Join(buildFolder, "eigenserve.exe")
	command := exec.Command("go", "build", "-o", binary, "github.com/eigenserve/eigenserve/cmd/server")
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the server: %w\n%s", err, output)
	}
	return binary, nil
})

// Binary returns the path of the server, built once.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// A Process is a running server.
type Process struct {
	Endpoint
	command *exec.Cmd
	exited  chan struct{}

	mu  sync.Mutex
	log bytes.Buffer
}

// Start runs the server until the test ends. Unless flags say otherwise, it has a free port and an empty folder store.
func Start(t testing.TB, flags ...string) *Process {
	t.Helper()
	return StartCommand(t, exec.Command(Binary(t), flags...))
}

// StartCommand is Start for a command with a binary, folder or variables of its own.
func StartCommand(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	command.Env = append(append(os.Environ(), "EIGENSERVE_LISTEN=127.0.0.1:0", "EIGENSERVE_STORE="+t.TempDir()), command.Env...)
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p := &Process{command: command, exited: make(chan struct{})}
	t.Cleanup(func() {
		p.Kill()
		if log := p.Log(); t.Failed() {
			t.Logf("the end of the server's log:\n%s", log[max(0, len(log)-2000):])
		}
	})
	listening := make(chan string, 1)
	go p.watch(stderr, listening)
	select {
	case p.URL = <-listening:
	case <-p.exited:
		t.Fatal("the server did not start")
	case <-time.After(2 * time.Minute):
		t.Fatal("the server did not start in time")
	}
	return p
}

func (p *Process) watch(stderr io.Reader, listening chan<- string) {
	defer close(p.exited)
	for lines := bufio.NewReader(stderr); ; {
		line, err := lines.ReadBytes('\n')
		p.mu.Lock()
		p.log.Write(line)
		p.mu.Unlock()
		if err != nil {
			_ = p.command.Wait() // Wait reports the exit code.
			return
		}
		var entry struct {
			Message string `json:"msg"`
			URL     string `json:"url"`
		}
		if json.Unmarshal(line, &entry) == nil && entry.Message == "listening" {
			listening <- entry.URL
		}
	}
}

// Log is all that the server has logged.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // It may have exited.
	<-p.exited
}

// Terminate sends SIGTERM and returns at once.
func (p *Process) Terminate() {
	if p.command.Process.Signal(syscall.SIGTERM) != nil {
		p.Kill()
	}
}

// Wait returns the exit code once there is one.
func (p *Process) Wait() int {
	<-p.exited
	return p.command.ProcessState.ExitCode()
}

// PeakBytes is the most memory that the process has held. It skips the test where only Linux could tell.
func (p *Process) PeakBytes(t testing.TB) int64 {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("peak memory is read from /proc")
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	kib, err := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return kib << 10
}
