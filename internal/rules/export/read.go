package export

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Live is an object of a cluster, of which only the identity, labels and annotations are read.
type Live struct {
	*object.Object
	At    object.Origin // the line of its name
	Owned bool          // a controller made it from another object
}

// document is an object, or a list of them.
type document struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Items      []yaml.Node
	Metadata   struct {
		Name            yaml.Node
		Namespace, UID  string
		Labels          map[string]string
		Annotations     map[string]string
		OwnerReferences []struct{} `yaml:"ownerReferences"`
	}
}

// Read returns the objects of an export, in YAML or JSON, each once.
//
// object.Decode would not do: of a repeated key it keeps the last, so two lists
// appended to one file without `---` would lose the first in silence.
func Read(file string, export io.Reader) ([]Live, error) {
	r := reader{file: file, seen: map[identity]bool{}}
	for decoder := yaml.NewDecoder(export); ; {
		var root yaml.Node
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && root.Content[0].Tag != "!!null" {
			err = r.add(root.Content[0])
		}
		if err != nil {
			return nil, errors.New(object.Printable(strings.TrimPrefix(err.Error(), "yaml: ")))
		}
	}
	if len(r.objects) == 0 {
		return nil, errors.New("it holds no object")
	}
	return r.objects, nil
}

// identity tells an object that was listed twice from its namesake in another cluster.
type identity struct {
	object.ID
	group, uid string
}

type reader struct {
	file    string
	objects []Live
	seen    map[identity]bool
}

func (r *reader) add(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return notAnObject(node)
	}
	var d document
	if err := node.Decode(&d); err != nil {
		if faults, typed := errors.AsType[*yaml.TypeError](err); typed {
			return errors.New(faults.Errors[0])
		}
		return err
	}
	if strings.HasSuffix(d.Kind, "List") && d.Metadata.Name.IsZero() {
		for i := range d.Items {
			if err := r.add(&d.Items[i]); err != nil {
				return err
			}
		}
		return nil
	}
	meta := d.Metadata
	if d.Kind == "" || meta.Name.Value == "" {
		return notAnObject(node)
	}
	o := &object.Object{
		ID:         object.ID{Kind: d.Kind, Namespace: meta.Namespace, Name: meta.Name.Value},
		APIVersion: d.APIVersion, Labels: meta.Labels, Annotations: meta.Annotations,
	}
	if id := (identity{o.ID, groupOf(o), meta.UID}); !r.seen[id] {
		r.seen[id] = true
		r.objects = append(r.objects, Live{Object: o, At: object.Origin{File: r.file, Line: meta.Name.Line}, Owned: len(meta.OwnerReferences) > 0})
	}
	return nil
}

func notAnObject(node *yaml.Node) error {
	return fmt.Errorf("line %d: this is no Kubernetes object, which has a `kind` and a `metadata.name`", node.Line)
}

func groupOf(o *object.Object) string {
	return o.APIVersion[:max(0, strings.Index(o.APIVersion, "/"))]
}
