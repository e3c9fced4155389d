package copies_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/markers"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/rules/copies"
	"github.com/rbacbot/rbacbot/internal/tree"
)

const (
	source    = "internal/controller/oven.go"
	generated = "config/rbac/role.yaml"
	template  = "charts/kiln/templates/rbac.yaml"
)

// operator is a checkout of the sample operator.
type operator struct {
	*testing.T
	dir string
}

func checkOut(t *testing.T) operator {
	o := operator{t, t.TempDir()}
	if err := os.CopyFS(o.dir, os.DirFS("../../../testdata/operators/kiln")); err != nil {
		t.Fatal(err)
	}
	o.run("git", "init", "-q", "--template=")
	o.run("git", "add", ".")
	o.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "-qm", "start")
	return o
}

func (o operator) run(program string, arguments ...string) {
	command := exec.Command(program, arguments...)
	command.Dir = o.dir
	if out, err := command.CombinedOutput(); err != nil {
		o.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func (o operator) read(file string) string {
	text, err := os.ReadFile(filepath.Join(o.dir, file))
	if err != nil {
		o.Fatal(err)
	}
	return string(text)
}

func (o operator) write(file, text string) {
	if err := os.WriteFile(filepath.Join(o.dir, file), []byte(text), 0o644); err != nil {
		o.Fatal(err)
	}
}

// drift makes one copy leave the others: it adds to the markers or the chart, or drops a marker. Some are saved with CRLF.
func (o operator) drift(seed int) (file string) {
	o.run("git", "checkout", "-q", ".")
	random := rand.New(rand.NewPCG(uint64(seed), 17))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	group, resource, _ := strings.Cut(pick(`"" pods`, `"" services`, "apps deployments", "kiln.example.com shelves", "kiln.example.com ovens"), " ")
	verb := pick("create", "delete", "patch")
	file, text := source, o.read(source)
	switch lines := strings.SplitAfter(text, "\n"); seed % 3 {
	case 0:
		text = strings.Replace(text, "// +", fmt.Sprintf("// +kubebuilder:rbac:groups=%s,resources=%s,verbs=get;%s%s\n// +", group, resource, verb, pick("", ",namespace=system")), 1)
	case 1:
		n := 2 + random.IntN(4)
		text = strings.Join(slices.Delete(lines, n, n+1), "")
	default:
		file, text = template, strings.Replace(o.read(template), "rules:\n", fmt.Sprintf("rules:\n  - {apiGroups: [%s], resources: [%s], verbs: [%s]}\n", group, resource, verb), 1)
	}
	o.write(file, strings.ReplaceAll(text, "\n", pick("\n", "\r\n")))
	return file
}

// settle applies the fixes, and holds that they keep the change and leave nothing to say.
func (o operator) settle(seed int) {
	changed := o.drift(seed)
	fixed, err := review.Fix(o.Context(), review.Options{Dir: o.dir, Base: "HEAD", Offline: true}, object.FollowDeclaration)
	if err != nil {
		o.Fatal(err)
	}
	// The chart has only a ClusterRole. To grant there what one namespace needs is the author's decision.
	wantEdited, isNarrow := 2, strings.Contains(o.read(source), "namespace=system")
	for _, f := range fixed.Left.Findings {
		switch {
		case isNarrow && f.Rule == "copies/missing" && len(f.Fixes) == 1 && f.Fixes[0].Proposal && f.Fixes[0].Edits[0].File == template:
			wantEdited--
		case strings.HasPrefix(f.Rule, "copies/"):
			o.Errorf("seed %d: left %+v", seed, f)
		}
	}
	if len(fixed.Files) != wantEdited || fixed.Files[changed] != nil {
		o.Errorf("seed %d: want %d other copies edited, got:\n%s", seed, wantEdited, fixed.Patch)
	}
	if err := fixed.Write(); err != nil {
		o.Fatal(err)
	}
}

func TestAFixBringsEveryCopyInStep(t *testing.T) {
	o := checkOut(t)
	for seed := range sampled.Count(15) {
		o.settle(seed)
		if want := markers.Generate(markers.Read(source, []byte(o.read(source))), "manager-role", markers.Style{}); o.read(generated) != want {
			t.Errorf("seed %d: the role is\n%s\nwant\n%s", seed, o.read(generated), want)
		}
	}
}

func TestAChangeOfCodeAloneStartsNoJob(t *testing.T) {
	o := checkOut(t)
	o.write(source, o.read(source)+"\nfunc more() {}\n")
	if isConcerned(t, o.dir) {
		t.Error("the markers are the same, and yet the copies are compared")
	}
	if o.drift(0); !isConcerned(t, o.dir) {
		t.Error("a marker is new, and the copies are not compared")
	}
}

func isConcerned(t *testing.T, dir string) bool {
	trees, err := tree.Request{Dir: dir, Base: "HEAD"}.Open(t.Context(), "", "")
	if err != nil {
		t.Fatal(err)
	}
	defer trees.Close()
	return copies.Checks[0].Concerns(render.NewChange(trees, render.Setup{Config: &config.Config{}}))
}
