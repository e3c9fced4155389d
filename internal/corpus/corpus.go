// Package corpus gives tests and benchmarks the real charts that RBACBOT_CORPUS names.
//
// That folder holds pairs/CASE (a commit and its parent, with what Helm renders for
// them in case.json), modules/NAME.tar.gz, declared/NAME, and the script mkrepo.
package corpus

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"
)

// Dir returns the corpus's folder, or skips the test.
func Dir(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("RBACBOT_CORPUS")
	if dir == "" {
		t.Skip("set RBACBOT_CORPUS to a folder of real charts to run this test")
	}
	return dir
}

// Pair is a real commit that changes RBAC. Gained[i] and its like belong to Values[i].
type Pair struct {
	Name                   string           `json:"name"`
	ChartPath              string           `json:"chart_path"`
	Release                string           `json:"release"`
	Namespace              string           `json:"namespace"`
	UnvendoredDependencies []string         `json:"unvendored_dependencies"`
	RawBaseValues          json.RawMessage  `json:"base_values"`
	Values                 []map[string]any `json:"values"`
	QuietValues            []map[string]any `json:"quiet_values"`
	HeadFails              []map[string]any `json:"head_fails"`
	Gained                 [][]Atom         `json:"gained"`
	Lost                   [][]Atom         `json:"lost"`
	BindingsGained         [][]Binding      `json:"bindings_gained"`
	BindingsLost           [][]Binding      `json:"bindings_lost"`
	AggregationLost        [][]Binding      `json:"aggregation_lost"`
	Lines                  []Hunk           `json:"lines"`

	dir string
}

// Atom is one permission of one role.
type Atom struct {
	Kind, Role, Namespace                                  string
	APIGroup, Resource, ResourceName, NonResourceURL, Verb string
}

// Binding is a role and one who holds it.
type Binding struct {
	Role, Subject string
}

// Hunk is a responsible part of the diff. Head or Base is its first and last line, or empty.
type Hunk struct {
	File       string
	Head, Base []int
}

// Pairs lists every pair.
func Pairs(t testing.TB) []Pair {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(Dir(t), "pairs", "*", "case.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("RBACBOT_CORPUS has no pairs/*/case.json (%v)", err)
	}
	pairs := make([]Pair, len(files))
	for i, file := range files {
		pairs[i].dir = filepath.Dir(file)
		read(t, file, &pairs[i])
	}
	return pairs
}

func read(t testing.TB, file string, into any) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err == nil {
		err = yaml.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// BaseValues returns what the whole chart needs to render at all.
func (p Pair) BaseValues(t testing.TB) map[string]any {
	t.Helper()
	values := map[string]any{}
	var file string
	if json.Unmarshal(p.RawBaseValues, &file) == nil {
		read(t, filepath.Join(p.dir, file), &values)
	} else if err := json.Unmarshal(p.RawBaseValues, &values); err != nil {
		t.Fatal(err)
	}
	return values
}

// Repository makes a git repository with the branches base and head, head checked out.
func (p Pair) Repository(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	Run(t, "", "bash", filepath.Join(Dir(t), "mkrepo"), p.dir, dir)
	return dir
}

// Run runs a program in dir and returns its standard output. It fails the test if the program does.
func Run(t testing.TB, dir string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	out, err := cmd.Output()
	if exit, exited := err.(*exec.ExitError); exited { //nolint:errorlint // Output does not wrap it
		t.Fatalf("%v: %v\n%s", command, err, exit.Stderr)
	} else if err != nil {
		t.Fatal(err)
	}
	return string(out)
}
