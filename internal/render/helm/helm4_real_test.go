//go:build real

package helm

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/object"
)

// printedByHelm4 is printedBy for the real program. If that fails, it returns its message.
func printedByHelm4(t *testing.T, dir string, given map[string]any) (printed string, rendered bool) {
	t.Helper()
	helm := os.Getenv("RBACBOT_HELM4")
	if helm == "" {
		t.Fatal("set RBACBOT_HELM4 to the path of Helm 4, as .ci/run does")
	}
	var problem strings.Builder
	command := exec.CommandContext(t.Context(), helm, "template", "release", dir, "--values", corpus.ValuesFile(t, given))
	command.Stderr = &problem
	output, err := command.Output()
	var account struct {
		Metadata struct{ Annotations map[string]string }
	}
	if err == nil {
		err = yaml.Unmarshal(output, &account)
	}
	if err != nil {
		return err.Error() + ": " + problem.String(), false
	}
	return account.Metadata.Annotations["printed"], true
}

func TestRealHelm4MergesValuesAlike(t *testing.T) {
	for seed := range uint64(60) {
		dir, given := randomChart(t, seed)
		if seed%3 == 0 {
			given = nil
		}
		want, _ := printedByHelm4(t, dir, given)
		if diff := cmp.Diff(want, printedBy(t, dir, object.Variant{Name: "given", Settings: object.Flatten(given), Helm4: true})); diff != "" {
			t.Fatalf("seed %d, given %s:\n%s", seed, asJSON(given), diff)
		}
	}
}

func TestRealHelm4Functions(t *testing.T) {
	for call, want := range helm4Calls {
		got, rendered := printedByHelm4(t, chartCalling(t, call), nil)
		if !rendered && strings.Contains(strings.ToLower(call), "duration") && strings.Contains(got, "not defined") {
			t.Logf("this release has no functions on durations yet: %s", call)
		} else if got != want {
			t.Errorf("%s gives %q, want %q", call, got, want)
		}
	}
}
