package static

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// tracer finds the origins of kustomize's output. Kustomize tells only the file that an
// object started from, so each value is looked for in the same place of its patches and of that file.
type tracer struct {
	*build
	patches   []*patch            // the last to be applied first
	resources map[string][]writer // by file
	origins   map[*yaml.Node]object.Origin
	blocks    map[*yaml.Node]writer // the literal blocks that wrote texts of several lines
}

func newTracer(b *build) *tracer {
	t := &tracer{build: b, resources: map[string][]writer{}}
	for _, k := range b.parts {
		t.patches = append(t.patches, b.patchesOf(k)...)
	}
	return t
}

func (b *build) documents(name string) [][]object.Line {
	if documents, isChart := b.inflated[name]; isChart {
		return documents
	}
	name, _ = b.files.Resolve(name)
	data, _ := b.files.ReadFile(name) // kustomize reports what cannot be read
	if b.whole {
		return unit.Documents(name, data)
	}
	return leanDocuments(name, data)
}

// objects returns one built resource with its origins.
func (t *tracer) objects(built *resource.Resource, namespace string) ([]*object.Object, error) {
	file := t.fileOf(built)
	if err := built.SetOrigin(nil); err != nil {
		return nil, err
	}
	text, err := built.AsYAML()
	if err != nil {
		return nil, err
	}
	lines := object.PlainLines("", string(text))
	out, parsed := parseWriter(lines)
	if !parsed {
		return nil, nil
	}
	start := t.parts[0].Start()
	var writers []writer
	source, found := t.source(file, out.node)
	names := []string{built.GetName()}
	if found {
		start, names = source.origin(source.node), []string{scalar(source.node, "metadata", "name"), built.GetName()}
	}
	for _, p := range t.patches {
		if p.selects(built.GetKind(), names...) {
			p.applied, writers = true, append(writers, p.writers...)
		}
	}
	if found {
		writers = append(writers, source)
	}
	t.origins, t.blocks = map[*yaml.Node]object.Origin{}, map[*yaml.Node]writer{}
	t.trace(out.node, "", writers, start)
	if lines, err = t.print(out.node, start); err != nil {
		return nil, err
	}
	return object.Decode(start.File, lines, namespace)
}

func (t *tracer) fileOf(built *resource.Resource) string {
	if file := takeStamp(built); file != "" {
		return file
	}
	if origin, err := built.GetOrigin(); err == nil && origin != nil && origin.Path != "" {
		return path.Join(t.parts[0].Dir, origin.Path)
	}
	return ""
}

// source returns the resource that an object started as: the most alike of its kind in its file or, if that is not known, in any.
func (t *tracer) source(file string, out *yaml.Node) (source writer, found bool) {
	candidates := t.resourcesIn(file)
	if len(candidates) == 0 {
		for _, k := range t.parts {
			for _, reference := range k.References {
				if reference.Field == "resources" {
					candidates = append(candidates, t.resourcesIn(reference.Path)...)
				}
			}
		}
	}
	name := scalar(out, "metadata", "name")
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(w writer) bool { return scalar(w.node, "kind") != scalar(out, "kind") })
	named := slices.DeleteFunc(slices.Clone(candidates), func(w writer) bool { return !strings.Contains(name, scalar(w.node, "metadata", "name")) })
	if len(named) == 1 {
		return named[0], true
	}
	if len(named) > 0 || file == "" {
		candidates = named
	}
	var best likeness
	for _, candidate := range candidates {
		fit := liken(out, candidate)
		if fit.shared += len(scalar(candidate.node, "metadata", "name")) * min(len(named), 1); fit.beats(best) {
			source, best, found = candidate, fit, true
		}
	}
	return source, found
}

func (t *tracer) resourcesIn(file string) []writer {
	if known, read := t.resources[file]; read || file == "" {
		return known
	}
	var resources []writer
	for _, lines := range t.documents(file) {
		w, parsed := parseWriter(lines)
		if _, items := yamlnode.Field(w.node, "items"); items != nil {
			for _, item := range items.Content {
				resources = append(resources, w.at(item))
			}
		} else if parsed {
			resources = append(resources, w)
		}
	}
	t.resources[file] = resources
	return resources
}

// trace records the origins of a node and of all below it. The writers come latest first; near is the origin of what holds it.
func (t *tracer) trace(out *yaml.Node, key string, writers []writer, near object.Origin) object.Origin {
	if out.Kind == yaml.ScalarNode {
		t.origins[out] = t.traceScalar(out, key, writers, near)
		return t.origins[out]
	}
	if i := slices.IndexFunc(writers, func(w writer) bool { return w.node.Line > 0 }); i >= 0 {
		near = writers[i].origin(writers[i].node)
	}
	if out.Kind == yaml.SequenceNode {
		taken := map[*yaml.Node]bool{}
		for i, item := range out.Content {
			t.trace(item, key, itemWriters(item, i, writers, taken), near)
		}
		return near
	}
	for i := 0; i+1 < len(out.Content); i += 2 {
		name, at := out.Content[i], object.Origin{}
		var below []writer
		for _, w := range writers {
			if written, value := yamlnode.Field(w.node, name.Value); value != nil {
				if below = append(below, w.at(value)); at.File == "" && written.Line > 0 {
					at = w.origin(written)
				}
			}
		}
		if at.File == "" {
			at = t.trace(out.Content[i+1], name.Value, below, near)
		} else {
			t.trace(out.Content[i+1], name.Value, below, at)
		}
		t.origins[name] = at
	}
	return near
}

func (t *tracer) traceScalar(out *yaml.Node, key string, writers []writer, near object.Origin) object.Origin {
	if key == "name" || key == "kind" || key == "apiVersion" {
		// A patch repeats these to say what it is for, so the first to write them counts.
		writers = slices.Clone(writers)
		slices.Reverse(writers)
	}
	for _, w := range writers {
		if w.node.Kind == yaml.ScalarNode && w.node.Value == out.Value {
			// A repair looks for the value as it is written. Flux, though, substitutes variables after kustomize has dropped their quotes.
			if w.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && out.Tag == "!!str" && !strings.Contains(out.Value, "${") {
				out.Style = w.node.Style
			}
			if w.node.Style == yaml.LiteralStyle {
				t.blocks[out] = w
			}
			return w.origin(w.node)
		}
	}
	for _, w := range writers {
		if (key == "name" || key == "serviceAccountName") && isRenamed(out, w.node) {
			return w.origin(w.node)
		}
	}
	return t.transformer(key, out.Value, near)
}

// isRenamed reports whether a name is the written one with a prefix or a suffix.
func isRenamed(out, written *yaml.Node) bool {
	return written.Kind == yaml.ScalarNode && written.Value != "" && written.Value != out.Value && strings.Contains(out.Value, written.Value)
}

// transformer returns the kustomization's line for a value that no resource or patch has.
func (t *tracer) transformer(key, value string, near object.Origin) object.Origin {
	for _, field := range []string{key, "", "replacements", "transformers", "vars"} {
		for _, k := range t.parts {
			if n := k.Find(field, value); n != nil && (field != key || n.Value == value) {
				return k.Locate(field, value)
			}
		}
	}
	return near
}

// print writes an object in block style, where a line holds at most one value, and gives each line that value's origin.
func (t *tracer) print(out *yaml.Node, start object.Origin) ([]object.Line, error) {
	text, err := yaml.Marshal(out)
	if err != nil {
		return nil, err
	}
	lines := object.PlainLines("", string(text))
	var assign func(traced, printed *yaml.Node)
	assign = func(traced, printed *yaml.Node) {
		if at, known := t.origins[traced]; known {
			lines[printed.Line-1].Origin = at
		}
		if w, known := t.blocks[traced]; known && printed.Style == yaml.LiteralStyle {
			count := strings.Count(strings.TrimRight(printed.Value, "\n"), "\n") + 1
			for i := range min(count, len(lines)-printed.Line, len(w.lines)-w.node.Line) {
				lines[printed.Line+i].Origin = w.lines[w.node.Line+i].Origin
			}
		}
		for i := range min(len(traced.Content), len(printed.Content)) {
			assign(traced.Content[i], printed.Content[i])
		}
	}
	if printed, parsed := parseWriter(lines); parsed {
		assign(out, printed.node)
	}
	for i := range lines {
		if lines[i].File == "" {
			lines[i].Origin = start
		}
		start = lines[i].Origin
	}
	return lines, nil
}
