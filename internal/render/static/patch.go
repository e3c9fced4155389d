package static

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// patch is one document of a strategic merge patch, or one list of JSON patch operations.
type patch struct {
	part     *unit.KustomizationFile
	text     string
	target   *types.Selector // for a strategic merge patch that has none, the object that it names
	options  *types.PatchArgs
	isPlugin bool

	at      object.Origin
	writers []writer // the last operation first
	applied bool
}

// patchesOf returns a kustomization's patches, the last to be applied first.
func (b *build) patchesOf(k *unit.KustomizationFile) []*patch {
	var patches []*patch
	for _, merge := range k.Spec.PatchesStrategicMerge {
		written := types.Patch{Patch: string(merge)}
		if strings.HasPrefix(written.Patch, "./") {
			written = types.Patch{Path: written.Patch}
		}
		patches = append(patches, b.parsePatch(k, "patchesStrategicMerge", written)...)
	}
	for _, written := range k.Spec.Patches {
		patches = append(patches, b.parsePatch(k, "patches", written)...)
	}
	for _, written := range k.Spec.PatchesJson6902 {
		patches = append(patches, b.parsePatch(k, "patchesJson6902", written)...)
	}
	for _, config := range k.Spec.Transformers {
		if written := (types.Patch{}); json.Unmarshal([]byte(config), &written) == nil {
			patches = append(patches, b.parsePatch(k, "transformers", written)...)
		}
	}
	slices.Reverse(patches)
	return patches
}

func (b *build) parsePatch(k *unit.KustomizationFile, field string, written types.Patch) []*patch {
	documents := inlineDocuments(k, field, written.Patch)
	if written.Path != "" {
		documents = b.documents(path.Join(k.Dir, written.Path))
	}
	var patches []*patch
	for _, lines := range documents {
		w, parsed := parseWriter(lines)
		if !parsed {
			continue
		}
		p := &patch{part: k, text: textOf(lines), target: written.Target, options: written.Options, isPlugin: field == "transformers", at: w.origin(w.node)}
		if w.node.Kind == yaml.SequenceNode {
			p.writers = operations(w)
		} else {
			p.writers = []writer{w}
			named := resid.ResId{Gvk: resid.Gvk{Kind: scalar(w.node, "kind")}, Name: regexp.QuoteMeta(scalar(w.node, "metadata", "name"))}
			p.target = cmp.Or(p.target, &types.Selector{ResId: named})
		}
		patches = append(patches, p)
	}
	return patches
}

// inlineDocuments gives a patch in a kustomization its lines there. Only a literal block keeps them apart.
func inlineDocuments(k *unit.KustomizationFile, field, text string) [][]object.Line {
	documents := unit.Documents(k.Path, []byte(text))
	node, start := k.Find(field, text), k.Locate(field, text).Line
	for _, lines := range documents {
		for i := range lines {
			if node != nil && node.Style == yaml.LiteralStyle {
				lines[i].Line += start
			} else {
				lines[i].Line = start
			}
		}
	}
	return documents
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// operations turns each operation that writes a value into an object that holds only that value.
func operations(list writer) []writer {
	var writers []writer
	for _, operation := range slices.Backward(list.node.Content) {
		_, node := yamlnode.Field(operation, "value")
		if node == nil || scalar(operation, "op") == "test" {
			continue
		}
		for _, step := range slices.Backward(strings.Split(scalar(operation, "path"), "/")[1:]) {
			if _, err := strconv.Atoi(step); err == nil || step == "-" {
				node = &yaml.Node{Kind: yaml.SequenceNode, Value: step, Content: []*yaml.Node{node}}
			} else {
				node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: pointerEscapes.Replace(step)}, node}}
			}
		}
		writers = append(writers, writer{node, list.lines})
	}
	return writers
}

// selects reports whether the patch may be meant for an object of that kind, under one of its names.
func (p *patch) selects(kind string, names ...string) bool {
	matches := func(pattern, text string) bool {
		if pattern == regexp.QuoteMeta(pattern) { // most are, and each meets every object
			return pattern == "" || pattern == text
		}
		matched, _ := regexp.MatchString("^(?:"+pattern+")$", text) // kustomize has refused a bad one
		return matched
	}
	if p.target == nil || !matches(p.target.Kind, kind) {
		return false
	}
	// Between its first name and its last, an object has those with some of the prefixes and suffixes.
	between := strings.Contains(p.target.Name, names[0]) && strings.Contains(names[len(names)-1], p.target.Name)
	return between || slices.ContainsFunc(names, func(name string) bool { return matches(p.target.Name, name) })
}

// idlePatches returns a gap for each patch to RBAC that found no object.
func (t *tracer) idlePatches() []object.Gap {
	var gaps []object.Gap
	for _, p := range slices.Backward(t.patches) {
		if !p.applied && p.target != nil && (object.ID{Kind: p.target.Kind}).IsRBAC() && !strings.Contains(p.text, "$patch: delete") {
			gaps = append(gaps, object.Gap{
				Origin: p.at, Reason: "this patches a " + p.target.Kind + " that was not rendered, so what it grants was not reviewed",
				Kind: object.UnseenPatch, Subject: p.target.String(), Input: p.text,
			})
		}
	}
	return gaps
}
