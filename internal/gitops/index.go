package gitops

import (
	"bytes"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// objectIndex holds the objects that roots may refer to. It renders a source only if its text names the one that is asked for.
type objectIndex struct {
	*repository
	sources []*Source

	objects  map[object.ID]shelved
	searched map[object.ID]int // how many of the sources were searched for it
	rendered map[*Source]bool
}

// shelved is an object, and the source that renders it.
type shelved struct {
	*object.Object
	from *Source
}

func (s *objectIndex) add(objects []*object.Object, from *Source) {
	if s.objects == nil {
		s.objects, s.searched, s.rendered = map[object.ID]shelved{}, map[object.ID]int{}, map[*Source]bool{}
	}
	for _, o := range objects {
		group := groupOf(o)
		if group != "" && !strings.HasSuffix(group, ".fluxcd.io") {
			continue
		}
		ids := []object.ID{o.ID}
		if o.Kind == artifactGenerator {
			for _, artifact := range s.resource(o).Get("spec", "artifacts").List() {
				ids = append(ids, object.ID{Kind: artifactGenerator, Namespace: o.Namespace, Name: artifactPrefix + artifact.Get("name").Text()})
			}
		}
		for _, id := range ids {
			if s.objects[id].Object == nil {
				s.objects[id] = shelved{o, from}
			}
		}
	}
}

// artifactPrefix shelves a generator under the names of its artifacts too.
const artifactPrefix = "/"

func (s *objectIndex) find(id object.ID) (shelved, bool) {
	s.add(nil, nil)
	named := object.ID{Kind: id.Kind, Name: strings.TrimPrefix(id.Name, artifactPrefix)}
	for ; s.objects[id].Object == nil && s.searched[id] < len(s.sources); s.searched[id]++ {
		source := s.sources[s.searched[id]]
		switch {
		case s.rendered[source] || !s.mayHold(source, named):
		case source.Kind == Directory:
			s.add(s.renderDirectory(source, func(file string) bool {
				data, _ := s.files.ReadFile(file) // it was listed
				return bytes.Contains(data, []byte(named.Kind)) && bytes.Contains(data, []byte(named.Name))
			}).Objects, source)
		default:
			s.rendered[source] = true
			s.add(s.render(source).Objects, source)
		}
	}
	return s.objects[id], s.objects[id].Object != nil
}
