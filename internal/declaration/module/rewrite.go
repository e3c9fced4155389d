package module

import (
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// Rewrite returns the edits that give rbac.yaml other content. They touch only what differs.
func (d *Declaration) Rewrite(content File) ([]object.Edit, error) {
	e := yamledit.New(d.Text)
	e.Alone = true
	patch(e, nil, d.File.node(), content.node())
	return e.Edits(d.Path)
}

func sameValue(a, b *yaml.Node) bool {
	var x, y any
	return a.Decode(&x) == nil && b.Decode(&y) == nil && reflect.DeepEqual(x, y)
}

// patch changes the value at a path, given what it stands for and what it is to stand for.
func patch(e *yamledit.Editor, at yamlfile.Path, old, now *yaml.Node) {
	switch written := e.Node(at); {
	case sameValue(old, now):
	case written == nil || written.Kind != old.Kind || old.Kind != now.Kind:
		e.Set(at, now)
	case old.Kind == yaml.MappingNode:
		patchMapping(e, at, old, now)
	case old.Kind == yaml.SequenceNode:
		patchList(e, at, old.Content, now.Content)
	default:
		e.Set(at, now)
	}
}

func patchMapping(e *yamledit.Editor, at yamlfile.Path, old, now *yaml.Node) {
	had := map[string]*yaml.Node{}
	for entry := range slices.Chunk(old.Content, 2) {
		had[entry[0].Value] = entry[1]
	}
	var before []string
	for entry := range slices.Chunk(now.Content, 2) {
		if key := entry[0].Value; had[key] == nil {
			e.SetAfter(at.To(key), entry[1], before...)
		} else {
			patch(e, at.To(key), had[key], entry[1])
			delete(had, key)
		}
		before = append(before, entry[0].Value)
	}
	for _, key := range object.SortedKeys(had) {
		e.Remove(at.To(key))
	}
}

// patchList keeps the items that both lists have, and makes each other one out of one that goes, while there is any.
func patchList(e *yamledit.Editor, at yamlfile.Path, old, now []*yaml.Node) {
	among := func(items []*yaml.Node, n *yaml.Node) bool {
		return slices.ContainsFunc(items, func(item *yaml.Node) bool { return sameValue(item, n) })
	}
	for i := 0; len(old)+len(now) > 0; {
		switch {
		case len(now) == 0 || (len(old) > 0 && !sameValue(old[0], now[0]) && among(old, now[0])):
			e.Remove(at.To(i))
			old = old[1:]
		case len(old) == 0 || (!sameValue(old[0], now[0]) && among(now, old[0])):
			e.Insert(at, i, now[0])
			i, now = i+1, now[1:]
		default:
			patch(e, at.To(i), old[0], now[0])
			i, old, now = i+1, old[1:], now[1:]
		}
	}
}
