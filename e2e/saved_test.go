package e2e

import (
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

// openSaved opens a pull request to a module below an awkward folder, whose two files are saved in some form.
func openSaved(t *testing.T, save func(string) string, files ...string) *pull {
	t.Parallel()
	p := &pull{Server: githubtest.New(t), t: t, module: module{name: "мои модули (2)/部品 #1"}}
	p.Copy(widgets.source(t), p.path(""))
	for _, file := range files {
		p.Write(p.path(file), save(p.Read(p.path(file))))
	}
	p.OpenPullRequest()
	return p
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const template = "templates/rbacv2/use/view.yaml"
	for name, save := range map[string]func(string) string{
		"clean": func(text string) string { return text },
		"windows": func(text string) string {
			return "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := openSaved(t, save, template, "rbac.yaml")
			declared := p.Read(p.path("rbac.yaml"))
			p.rewrite(template, `  - list(\r?\n)  - watch`, "  - list$1  - delete$1  - watch")
			p.Commit()
			o := p.run("sync/extra-permission")
			if want := p.path(template) + ":29 RIGHT"; len(o.comments) != 1 || o.comments[0].Place() != want {
				t.Fatalf("want one comment, on %s", want)
			}
			p.requireText(p.IssueComments[0].Body, "/%E9%83%A8%E5%93%81%20%231/")

			p.commitSuggestions(o)
			p.requireUnchanged(p.path(template))

			p.Git("reset", "--hard", "HEAD^")
			p.pastePatches(o)
			anyEnds := strings.NewReplacer("\r\n", "\n").Replace
			if want := strings.Replace(declared, "[watch, get, list]", "[watch, get, list, delete]", 1); anyEnds(p.Read(p.path("rbac.yaml"))) != anyEnds(want) {
				t.Errorf("the patch gives %q", p.Read(p.path("rbac.yaml")))
			}
			p.run()
		})
	}
}
