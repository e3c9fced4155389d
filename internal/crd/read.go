package crd

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

const (
	crdKind = "CustomResourceDefinition"
	// computed stands in for what a template's action prints.
	computed = "__computed__"
)

var (
	// bulk is the keys that hold nearly all of a CRD's text and of its template actions, and nothing that we need.
	bulk   = []string{"openAPIV3Schema:", "metadata:", "conversion:", "additionalPrinterColumns:"}
	action = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
)

// Read returns the CRDs that a manifest or a template spells out, under whatever condition.
// One whose group or plural is computed, or that does not parse, is left out.
func Read(file string, data []byte) []Definition {
	key := readKey{file, maphash.Bytes(seed, data)}
	found, known := readBefore.Load(key)
	if !known {
		found = read(file, data)
		readBefore.Store(key, found)
	}
	return slices.Clone(found.([]Definition))
}

type readKey struct {
	file    string
	content uint64
}

// CRDs are long, and both sides and every proof of a fix ask for the same ones.
var (
	readBefore sync.Map
	seed       = maphash.MakeSeed()
)

func read(file string, data []byte) (found []Definition) {
	if !bytes.Contains(unit.Text(data), []byte(crdKind)) {
		return nil
	}
	for _, lines := range unit.Documents(file, data) {
		d := document(withoutBulk(lines))
		root := yamlnode.Parse(d.text())
		for _, node := range append(items(field(root, "items")), root) {
			if crd := d.definition(node); text(node, "kind") == crdKind && crd.Group != "" && crd.Plural != "" {
				found = append(found, crd)
			}
		}
	}
	return found
}

func withoutBulk(lines []object.Line) (kept []object.Line) {
	depth := -1 // of the key that is being left out
	for _, line := range lines {
		content := strings.TrimLeft(line.Text, " ")
		indent := len(line.Text) - len(content)
		isItem := indent == depth && strings.HasPrefix(content, "- ")
		if depth >= 0 && (indent > depth || isItem || content == "" || content[0] == '#' || strings.HasPrefix(content, "{{")) {
			continue
		}
		if depth = -1; slices.Contains(bulk, strings.TrimSpace(content)) {
			depth = indent
		}
		kept = append(kept, line)
	}
	return kept
}

type document []object.Line

// text returns the document as YAML, line for line. A line of nothing but actions is blank.
func (d document) text() []byte {
	lines := make([]string, len(d))
	for i, line := range d {
		lines[i] = line.Text
	}
	lines = strings.Split(action.ReplaceAllStringFunc(strings.Join(lines, "\n"), func(written string) string {
		return computed + strings.Repeat("\n", strings.Count(written, "\n"))
	}), "\n")
	for i, line := range lines {
		if strings.TrimSpace(strings.ReplaceAll(line, computed, "")) == "" {
			lines[i] = ""
		}
	}
	return []byte(strings.Join(lines, "\n"))
}

func (d document) definition(root *yaml.Node) Definition {
	spec := field(root, "spec")
	names := field(spec, "names")
	crd := Definition{Group: text(spec, "group"), Kind: text(names, "kind"), Plural: text(names, "plural"), Scope: text(spec, "scope")}
	crd.Singular = cmp.Or(text(names, "singular"), strings.ToLower(crd.Kind))
	crd.At = d.origin(names, "plural")
	for _, name := range items(field(names, "shortNames")) {
		crd.ShortNames = append(crd.ShortNames, name.Value)
	}
	for _, version := range append(items(field(spec, "versions")), spec) { // v1beta1 has them in the spec itself
		for _, name := range []string{"scale", "status"} {
			if at := d.origin(field(version, "subresources"), name); at.Line > 0 {
				crd.addSubresource(Subresource{name, at})
			}
		}
	}
	return crd
}

// origin returns the line of a key, or nothing if the mapping lacks it.
func (d document) origin(mapping *yaml.Node, name string) object.Origin {
	if key, _ := yamlnode.Field(mapping, name); key != nil {
		return d[min(key.Line, len(d))-1].Origin
	}
	return object.Origin{}
}

func field(mapping *yaml.Node, name string) *yaml.Node {
	_, value := yamlnode.Field(mapping, name)
	return yamlnode.Resolve(value)
}

func text(mapping *yaml.Node, name string) string {
	if value := field(mapping, name); value != nil && !strings.Contains(value.Value, computed) {
		return value.Value
	}
	return ""
}

func items(list *yaml.Node) []*yaml.Node {
	if list == nil || list.Kind != yaml.SequenceNode {
		return nil
	}
	return slices.Clip(list.Content)
}
