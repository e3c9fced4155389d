package helm

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// moduleFiles adds what Helm needs and a module may lack.
func moduleFiles(files []chartFile, module unit.Unit) []chartFile {
	add := func(name, text string) {
		files = append(files, chartFile{name: name, path: module.File("module.yaml"), packed: true, read: func() ([]byte, error) { return []byte(text), nil }})
	}
	if !slices.ContainsFunc(files, func(f chartFile) bool { return f.name == "Chart.yaml" }) {
		add("Chart.yaml", fmt.Sprintf("name: %q\nversion: 0.2.0\n", module.Name))
	}
	var partial strings.Builder
	for _, name := range deckhouse.ImageHelpers {
		fmt.Fprintf(&partial, "{{define %q}}%s{{end}}", name, gotmpl.Placeholder)
	}
	add("templates/_~images.tpl", partial.String())
	return files
}

// moduleSchema returns the schema of a module's whole .Values, given the file that describes its own part.
func moduleSchema(files *tree.Tree, module unit.Unit, valuesSchema string) (*Schema, error) {
	read := func(name string) (*Schema, error) {
		file := module.Locate(files, name)
		data, err := files.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			return &Schema{Extend: &struct{}{}}, nil
		}
		if err != nil {
			return nil, fileError(file, "it cannot be read: "+err.Error())
		}
		return parseSchema(file, data)
	}
	own, err := read(valuesSchema)
	if err != nil {
		return nil, err
	}
	if own.Extend != nil {
		settings, err := read("openapi/config-values.yaml")
		if err != nil {
			return nil, err
		}
		own.inherit(settings)
	}
	own.link()
	// The platform injects the registry's credentials, which a schema need not mention.
	own.Default = map[string]any{"registry": map[string]any{"dockercfg": "e30="}}

	global, err := parseSchema("global.yaml", deckhouse.GlobalSchema)
	return &Schema{Properties: map[string]*Schema{"global": global, deckhouse.ValuesKey(module.Name): own}}, err
}
