package static

import (
	"fmt"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Kustomize can tell the file that an object started in, but then also logs each transformer in each
// object, which takes three quarters of a large build. So we write the file into the objects ourselves.
const stampKey = "x-rbacbot-file"

var topLevelKind = regexp.MustCompile(`(?m)^kind:`)

// resourceFiles returns those that the parts use as resources, and as nothing else.
func resourceFiles(b *build) map[string]bool {
	files := map[string]bool{}
	for _, k := range b.parts {
		for _, reference := range k.References {
			name, _ := b.files.Resolve(reference.Path) // it resolved when it was read
			only, seen := files[name]
			files[name] = (only || !seen) && (reference.Field == "resources" || reference.Field == "bases")
		}
	}
	return files
}

// stamp adds the file's name to each of its documents in block style.
func stamp(name string, data []byte) []byte {
	return topLevelKind.ReplaceAllLiteral(unit.Text(data), fmt.Appendf(nil, "%s: %q\nkind:", stampKey, name))
}

// takeStamp removes an object's stamp and returns its file, or "".
func takeStamp(built *resource.Resource) string {
	field, _ := built.Pipe(yaml.Clear(stampKey)) // an object is a mapping
	return yaml.GetValue(field)
}

// lacksStamps reports whether an object that rules point at has none, as in JSON or in a List. Others are found by their name.
func lacksStamps(resources []*resource.Resource) bool {
	return slices.ContainsFunc(resources, func(built *resource.Resource) bool {
		kind := built.GetKind()
		return built.Field(stampKey) == nil && (object.ID{Kind: kind}.IsRBAC() || object.IsWorkload(kind) || object.IsWrapper(kind))
	})
}
