package unit

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/tree"
)

var errorLine = regexp.MustCompile(`line (\d+): (.*)`)

// moduleAt recognises a Deckhouse module. Other tools have a module.yaml too, and
// ordinary charts a hooks folder, so it also takes a namespace or a declaration.
func moduleAt(files *tree.Tree, dir, chartName string, hasChart bool) (Unit, bool) {
	u := Unit{Path: dir, Kind: Module, Editions: deckhouse.ModuleFolders(files, dir, isPackage)}
	if layers := u.Layers(); len(layers) > 1 {
		chart, found := readChart(files, path.Dir(u.Locate(files, "Chart.yaml")))
		u.OverlayOf, chartName, hasChart = layers[0], chart.Name, found
	}
	has := func(name string) bool { return files.Exists(u.Locate(files, name)) }
	described := has("module.yaml")
	if !described && (!hasChart || (!has("hooks") && !has("images") && !has("openapi"))) {
		return u, false
	}
	var module struct {
		Name       string   `json:"name"`
		Namespace  string   `json:"namespace"`
		Subsystems []string `json:"subsystems"`
	}
	if described {
		data, err := files.ReadFile(u.Locate(files, "module.yaml"))
		if err == nil {
			err = yaml.Unmarshal(data, &module)
		}
		if err != nil {
			u.Problem, u.ProblemLine = explain(err)
		}
	}
	namespaceFile, _ := files.ReadFile(u.Locate(files, ".namespace"))
	u.Name = cmp.Or(module.Name, chartName)
	u.Namespace = cmp.Or(module.Namespace, strings.TrimSpace(strings.Join(tree.Lines(namespaceFile), "")))
	u.Subsystems = module.Subsystems
	if u.Namespace != "" && u.Name != "" {
		return u, true
	}
	if !described || (!has("rbac.yaml") && !has("openapi")) {
		return u, false
	}
	if u.Problem == "" {
		u.Problem, u.ProblemLine = "it must give the module's `name` and `namespace`", 1
	}
	// Stand-ins, so that what the templates grant is still reviewed.
	u.Name = cmp.Or(u.Name, "module")
	u.Namespace = cmp.Or(u.Namespace, "d8-"+u.Name)
	return u, true
}

func explain(err error) (cause string, line int) {
	if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
		line, _ = strconv.Atoi(match[1])
		return match[2], line
	}
	return "`name` and `namespace` must be strings, and `subsystems` a list of strings", 1
}
