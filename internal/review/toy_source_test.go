package review_test

import (
	"errors"
	"path"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/sources"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// admins is a source of files named *.admins, each line of which makes a user cluster-admin.
type admins struct {
	render.Plain
	outcomes render.Outcomes
}

func (admins) Units(c *render.Change) (pairs []unit.Pair) {
	for _, name := range c.ChangedFiles(func(name string) bool { return path.Ext(name) == ".admins" }) {
		u := &unit.Unit{Path: name, Kind: "admins"}
		pairs = append(pairs, unit.Pair{Base: u, Head: u})
	}
	return pairs
}

func (a admins) Load(c *render.Change, job render.Job, _ render.Options) render.Loaded {
	for side, files := range c.Trees().All() {
		u, rendered := job.Current(), &object.Render{}
		text, _ := files.ReadFile(u.Path)
		for _, line := range object.PlainLines(u.Path, string(text)) {
			line.Text = strings.ReplaceAll(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NAME}, `+
				`roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: NAME}]}`, "NAME", line.Text)
			objects, _ := object.Decode(u.Path, []object.Line{line}, "")
			rendered.Objects = append(rendered.Objects, objects...)
		}
		*a.outcomes.Of(side) = &render.Outcome{Files: files, Unit: u, Renders: []*object.Render{rendered}}
	}
	return a
}

func (a admins) Outcomes() render.Outcomes { return a.outcomes }

func (admins) WithHead(*tree.Tree, bool) (*render.Trial, error) { return nil, errors.ErrUnsupported }

func (admins) Summary(sides render.Outcomes) report.Unit {
	return render.Summarise(sides.Head.Unit, sides.Head)
}

func TestASourceTakesOneFileAndOneLine(t *testing.T) {
	sources.All["admins"] = admins{}
	t.Cleanup(func() { delete(sources.All, "admins") })

	dir := t.TempDir()
	writeFiles(t, dir, files{"team.admins": "first\n"}, strings.NewReplacer())
	commitAll(t, dir)
	writeFiles(t, dir, files{"team.admins": "first\nsecond\n"}, strings.NewReplacer())
	r, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "main"})
	succeed(t, err)
	if f := r.NewFindings(); len(f) != 1 || f[0].Rule != "risk/cluster-admin" || f[0].Start().String() != "team.admins:2" || !strings.Contains(f[0].Message, "`second`") {
		t.Errorf("got %+v, want the second user's risk on its line", f)
	}
}
