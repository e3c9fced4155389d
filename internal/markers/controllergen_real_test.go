//go:build real

package markers

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// One run of controller-gen reads a package for each place, each spelling, and each of 200 random lists of markers.
func TestWeReadAndWriteWhatControllerGenDoes(t *testing.T) {
	files := map[string]string{"go.mod": "module example.com/m\n\ngo 1.24\n"}
	for i, place := range places {
		files[fmt.Sprintf("place%d/doc.go", i)] = "package p\n"
		files[fmt.Sprintf("place%d/%s", i, place.file)] = fmt.Sprintf(place.text, fmt.Sprintf("%s,roleName=place%d", pods, i))
	}
	for i, s := range spellings {
		files[fmt.Sprintf("spelling%d/a.go", i)] = "package p\n\n// " + s.text + "\n"
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 200 {
		files[fmt.Sprintf("random%d/a.go", i)] = randomMarkers(random, i)
	}
	dir := t.TempDir()
	var all []Marker
	for name, text := range files {
		if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		all = append(all, Read(name, []byte(text))...)
	}
	command := exec.Command("controller-gen", "rbac:roleName=manager", "paths=./...")
	command.Dir = dir
	complaints, runErr := command.CombinedOutput() // the malformed markers make it fail, after it has written the rest
	written, err := os.ReadFile(filepath.Join(dir, "config/rbac/role.yaml"))
	if err != nil {
		t.Fatalf("%v\n%v\n%s", err, runErr, complaints)
	}
	if diff := cmp.Diff(string(written), Generate(all, "manager", Style{})); diff != "" {
		t.Errorf("-controller-gen +ours:\n%s", diff)
	}
	for _, m := range all {
		if refused := strings.Contains(string(complaints), "/"+m.At.String()+":"); refused != (m.Flaw == Malformed) {
			t.Errorf("%s: controller-gen refuses it: %t; we say %q", m.Text, refused, m.Problem)
		}
	}
}

// randomMarkers never lists two groups: controller-gen may then lose a rule, depending on the order of a map.
func randomMarkers(random *rand.Rand, n int) string {
	some := func(most int, words ...string) string {
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		return strings.Join(words[:1+random.IntN(most)], ";")
	}
	var text strings.Builder
	for range 1 + random.IntN(10) {
		target := "groups=" + some(1, `""`, "core", "apps", "a.io") + ",resources=" + some(3, "a", "a/status", "ab", "b", "*")
		switch random.IntN(8) {
		case 0:
			target = "urls=" + some(1, "/a", "/b/*")
		case 1:
			target += ",resourceNames=" + some(2, "x", "y")
		case 2:
			target += ",namespace=" + some(1, "one", "two")
		}
		fmt.Fprintf(&text, "// +kubebuilder:rbac:%s,verbs=%s,roleName=random%d\n", target, some(2, "get", "list", "watch", "*"), n)
	}
	return "package p\n\n" + text.String()
}
