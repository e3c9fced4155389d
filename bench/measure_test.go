//go:build real

// Package bench measures rbacbot against real Helm, as whole processes, in turn, with no cache between runs.
// Each benchmark reports ratios; docs/performance.md has the figures.
package bench

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rbacbot/rbacbot/internal/corpus"
)

const rounds = 5

// binary returns the rbacbot that `make build` left.
func binary(b *testing.B) string {
	b.Helper()
	path, err := filepath.Abs("../bin/rbacbot")
	if err != nil {
		b.Fatal(err)
	}
	return path
}

// work is commands that are run one after another in a folder.
type work struct {
	dir      string
	commands [][]string
	mayFail  bool // Helm may refuse a variant that the RBAC templates accept
}

func command(dir string, words ...string) work { return work{dir: dir, commands: [][]string{words}} }

type cost struct {
	seconds float64
	peakMB  float64 // of the largest process
}

// run returns the seconds that the work takes.
func (w work) run(b *testing.B) float64 {
	b.Helper()
	start := time.Now()
	for _, words := range w.commands {
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir = w.dir
		err := cmd.Run()
		exit, exited := errors.AsType[*exec.ExitError](err)
		verdict := exited && exit.ExitCode() == 1 && (w.mayFail || words[0] != "helm")
		if err != nil && !verdict {
			b.Fatalf("%v: %v", words, err)
		}
	}
	return time.Since(start).Seconds()
}

// peakMB returns the memory of the largest process of the first command. It goes
// through GNU time, because a child of this process would count this one's memory.
func (w work) peakMB(b *testing.B) float64 {
	b.Helper()
	file := filepath.Join(b.TempDir(), "peak")
	command(w.dir, append([]string{"time", "--quiet", "--format=%M", "--output=" + file}, w.commands[0]...)...).run(b)
	text, err := os.ReadFile(file)
	must(b, err)
	kilobytes, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	must(b, err)
	return kilobytes / 1024
}

// compare runs both in turn, after one round that is not counted, and returns the median cost of each.
func compare(b *testing.B, one, other work) (cost, cost) {
	b.Helper()
	var seconds [2][]float64
	for range rounds + 1 {
		seconds[0], seconds[1] = append(seconds[0], one.run(b)), append(seconds[1], other.run(b))
	}
	return cost{median(seconds[0][1:]), one.peakMB(b)}, cost{median(seconds[1][1:]), other.peakMB(b)}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// metrics reports pairs of unit and value in place of the time per operation, which means nothing here.
func metrics(b *testing.B, values map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range values {
		b.ReportMetric(value, unit)
	}
}

func commit(b *testing.B, dir string) {
	b.Helper()
	corpus.Run(b, dir, "git", "init", "-q", "-b", "main")
	corpus.Run(b, dir, "git", "add", "-A")
	corpus.Run(b, dir, "git", "-c", "gc.auto=0", "commit", "-q", "-m", "commit")
	corpus.Run(b, dir, "git", "repack", "-adq") // as a clone has it
}

func reviewOfLastCommit(b *testing.B, dir string) work {
	return command(dir, binary(b), "review", "--base", "HEAD~1", "--head", "HEAD")
}
