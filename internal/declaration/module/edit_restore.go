package module

import (
	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Dropped returns the part of an earlier rbac.yaml that stood for an object and is gone: its
// account or other entry, an item of one of the account's lists, or a list of rules. It is nil if none is.
func (e editor) Dropped(earlier *declaration.Declaration, o *declaration.Object) yamlfile.Path {
	entry := o.Source.Entry[:min(len(o.Source.Entry), 2)]
	switch now := e.counterpart(earlier, entry); {
	case now == nil:
		return entry
	case len(o.Source.Entry) > len(entry):
		return o.Source.Entry
	case o.Source.Rules != nil && e.Declaration.YAML.Node(now.To(o.Source.Rules[len(entry)], 0)) == nil:
		return o.Source.Rules
	}
	return nil
}

// counterpart returns the entry that has the name of one in an earlier rbac.yaml, or nil.
func (e editor) counterpart(earlier *declaration.Declaration, entry yamlfile.Path) yamlfile.Path {
	now := e.Declaration.YAML
	candidates := []yamlfile.Path{entry[:1]} // `prometheusAccess` may be one mapping
	for i := 0; now.Node(entry[:1].To(i)) != nil; i++ {
		candidates = append(candidates, entry[:1].To(i))
	}
	for _, path := range candidates {
		if n := now.Node(path); n != nil && n.Kind == yaml.MappingNode && now.Text(path.To("name")) == earlier.YAML.Text(entry.To("name")) {
			return path
		}
	}
	return nil
}

// Restore takes the parts that Dropped named over from an earlier rbac.yaml.
func (e editor) Restore(earlier *declaration.Declaration, parts []yamlfile.Path) object.Repair {
	return e.repair("Keep the entry in `rbac.yaml`", true, func(d *revision) {
		for _, part := range parts {
			target := part
			if len(part) > 2 {
				target = e.counterpart(earlier, part[:2]).To(part[2:]...)
			}
			list := target[:len(target)-1]
			if i, isItem := target[len(list)].(int); isItem {
				d.Insert(list, min(i, d.Len(list)), earlier.YAML.Node(part))
			} else {
				d.Set(target, earlier.YAML.Node(part))
			}
		}
	})
}
