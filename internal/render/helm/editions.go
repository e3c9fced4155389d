package helm

import (
	"slices"
	"strings"
	"sync"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// layers lists the files of a unit whose folders are laid over one another. Each keeps its own path.
func (c *collector) layers(folders []string) ([]chartFile, error) {
	var all []chartFile
	for _, folder := range folders {
		files, err := c.folder(folder)
		if err != nil {
			return nil, err
		}
		all = append(slices.DeleteFunc(all, func(below chartFile) bool {
			return slices.ContainsFunc(files, func(f chartFile) bool { return f.name == below.name })
		}), files...)
	}
	return all, nil
}

// Edition is an edition of the platform. There openapi/values_<edition>.yaml takes the place of a module's openapi/values.yaml.
type Edition struct {
	Name     string
	Defaults []object.Setting // those that differ
}

// Editions lists every edition, with the defaults that a module has there. A schema that
// does not parse gives none.
func Editions(files *tree.Tree, module unit.Unit) []Edition {
	defaults := func(name string) map[string]any {
		if schema, err := moduleSchema(files, module, name); err == nil {
			return schema.WithDefaults(nil)
		}
		return nil
	}
	usual := sync.OnceValue(func() map[string]any { return defaults("openapi/values.yaml") })
	all := make([]Edition, len(deckhouse.Editions))
	for i, name := range deckhouse.Editions {
		if all[i].Name = name; !files.Exists(module.Locate(files, all[i].schema())) {
			continue
		}
		all[i].Defaults = slices.DeleteFunc(object.Flatten(defaults(all[i].schema())), func(s object.Setting) bool {
			value, _ := object.Lookup(usual(), s.Path...)
			return s.JSON() == object.Setting{Value: value}.JSON() || s.JSON() == "{}"
		})
	}
	return all
}

func (e Edition) schema() string { return "openapi/values_" + strings.ToLower(e.Name) + ".yaml" }

// Variant returns a fresh installation of the edition.
func (e Edition) Variant() object.Variant {
	return object.Variant{Name: e.schema()}.With(e.Defaults...).With(object.Setting{Path: []string{"global", "deckhouseEdition"}, Value: e.Name})
}
