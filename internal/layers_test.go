package internal

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/rules/all"
)

// The table of packages in the architecture page is the order of imports: each may use only those before it.
func TestImportsGoOneWay(t *testing.T) {
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Package |")
	table, _, _ = strings.Cut(table, "\n\n")
	var order []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(table, -1) {
		order = append(order, strings.Split(row[1], "`, `")...)
	}
	rank := func(name string) int {
		if at := slices.Index(order, name); at >= 0 || !strings.HasPrefix(name, "rules/") {
			return at
		}
		return slices.Index(order, "rules/*")
	}
	for own, imports := range importsByPackage(t) {
		for _, imported := range append(imports, own) {
			if at := rank(imported); at < 0 || at > rank(own) {
				t.Errorf("%s needs %s, which the table does not list before it", own, imported)
			}
		}
	}
}

// importsByPackage lists what each package of the program imports, by the paths below internal.
func importsByPackage(t *testing.T) map[string][]string {
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(listed)) {
		var names []string
		for _, match := range regexp.MustCompile(`rbacbot/internal/(\S+)`).FindAllStringSubmatch(line, -1) {
			names = append(names, match[1])
		}
		if len(names) > 0 && !servesTests(names[0]) {
			imports[names[0]] = names[1:]
		}
	}
	return imports
}

func servesTests(dir string) bool {
	return strings.HasSuffix(dir, "test") || strings.HasPrefix(dir, "corpus")
}

// programFiles returns the text of each file of the program, by its path below internal.
func programFiles(t *testing.T) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && !servesTests(path.Dir(name)) {
			var text []byte
			text, err = os.ReadFile(name)
			files[name] = string(text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestReviewIsThin(t *testing.T) {
	for _, imported := range importsByPackage(t)["review"] {
		isFamily := path.Dir(imported) == "rules" && imported != "rules/all"
		if isFamily || regexp.MustCompile(`^render/(helm|static|chart)`).MatchString(imported) {
			t.Errorf("review imports %s", imported)
		}
	}
	lines, provers := 0, 0
	for name, text := range programFiles(t) {
		if provers += strings.Count(text, "fix.Prover{"); path.Dir(name) == "review" {
			lines += strings.Count(text, "\n")
		}
	}
	if lines > 1500 || provers != 1 {
		t.Errorf("review has %d lines, and %d places build a prover; want at most 1500, and 1", lines, provers)
	}
}

func TestOnlySourcesNameAKindOfUnit(t *testing.T) {
	kind, source := regexp.MustCompile(`\bunit\.(Chart|Module|Kustomization|Manifests)\b|\.IsStatic\(`), regexp.MustCompile(`^(unit|render/\w+|gitops|argopolicy/load)/`)
	for name, text := range programFiles(t) {
		if found := kind.FindString(text); found != "" && !source.MatchString(name) {
			t.Errorf("%s has %s; ask the unit for a trait", name, found)
		}
	}
}

func TestEveryRuleRunsThroughACheck(t *testing.T) {
	for _, check := range all.Families.Checks() {
		for _, rule := range check.Rules {
			if check.Side == nil && check.Change == nil && check.Policy == nil && check.Repository == nil {
				t.Errorf("no function finds %s", rule.ID)
			}
		}
	}
}
