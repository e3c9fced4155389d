package static

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

const rbacKind = `["']?\s*:\s*["']?((Cluster)?Role(Binding)?|ServiceAccount)\b`

var (
	// An indented kind is that of a subject, or lies in a values file, unless the document is JSON or a List.
	ownKind      = regexp.MustCompile(`(?m)((^|\r)\{?["']?kind|"kind)` + rbacKind)
	nestedKind   = regexp.MustCompile(`kind` + rbacKind)
	listKind     = regexp.MustCompile(`(?m)^kind:\s*["']?(\w*List|Template|(Selector)?SyncSet)\b`)
	templateMark = regexp.MustCompile(`(?m)^[^#\n]*(\{\{|\{%|<%)|^\s*(#@|[%$]\{)`)
)

// manifest is a file of plain manifests, parsed.
type manifest struct {
	objects   []*object.Object
	failure   *object.Failure // of the first document that does not parse
	showsRBAC bool            // by its text
	templated bool            // every document that does not parse is some tool's template
}

func readManifest(files *tree.Tree, name, namespace string) manifest {
	m := manifest{templated: true}
	data, _ := files.ReadFile(name) // a file that this tree lacks holds nothing
	if !bytes.Contains(data, []byte("kind")) && !unit.MayBearOnAccess(files, name) {
		return m
	}
	for _, document := range unit.Documents(name, data) {
		objects, err := object.Decode(name, withoutSchemas(document), namespace)
		if err != nil {
			objects, err = object.Decode(name, document, namespace)
		}
		m.objects = append(m.objects, slices.DeleteFunc(objects, isForeign)...)
		if err == nil {
			continue
		}
		text := textOf(document)
		m.showsRBAC = m.showsRBAC || ownKind.MatchString(text) || (listKind.MatchString(text) && nestedKind.MatchString(text))
		m.templated = m.templated && templateMark.MatchString(text)
		if m.failure == nil {
			m.failure = SyntaxFailure(document, err)
		}
	}
	m.showsRBAC = m.showsRBAC || slices.ContainsFunc(m.objects, isRBAC)
	return m
}

// isForeign reports whether a document with a `kind` is some other program's.
func isForeign(o *object.Object) bool {
	return o.APIVersion == "" && (o.Name == "" || (len(o.Rules) == 0 && o.RoleRef.Name == ""))
}

func (r *Result) addManifest(files *tree.Tree, name string, options Options) {
	if _, err := files.Resolve(name); errors.Is(err, tree.ErrOutside) {
		r.Gaps = append(r.Gaps, object.Gap{Origin: object.Origin{File: name, Line: 1}, Reason: "this symbolic link leads out of the repository, so it was not read"})
	}
	m, fails := judgeManifest(files, name, options)
	touched := options.Touches == nil || options.Touches(name)
	if fails {
		m.failure.Doubtful = !touched // a neighbour's fault is a gap, and fails no check
		r.Failures, r.Concerned = append(r.Failures, *m.failure), true
		return
	}
	r.Objects = append(r.Objects, m.objects...)
	if m.failure != nil && m.showsRBAC && (options.Touches == nil || !touched) { // a changed one is the Net's
		r.Gaps = append(r.Gaps, object.Gap{Origin: m.failure.At, Reason: "this is a template of some other tool, so the RBAC in it was not reviewed"})
	}
}

// judgeManifest reads a file, and reports whether it counts as one that holds RBAC and does not parse.
func judgeManifest(files *tree.Tree, name string, options Options) (m manifest, fails bool) {
	m = readManifest(files, name, options.Namespace)
	if data, _ := files.ReadFile(name); options.Vital != nil && m.failure != nil && options.Vital(data) {
		m.showsRBAC = true
	}
	changed := options.Base != nil && (options.Touches == nil || options.Touches(name))
	if _, isTemplate := unit.TemplateOf(name); isTemplate {
		// It need not be YAML. If one side's is not, the other's has nothing to be compared with.
		other := options.Base
		if files == other {
			other = options.Head
		}
		if changed && m.failure == nil {
			m.failure = syntaxOf(other, name)
		}
		if m.failure != nil {
			m.objects = nil
		}
		return m, false
	}
	broke := false
	if changed && options.Base != files && (m.failure != nil || len(m.objects) == 0) {
		before := readManifest(options.Base, name, options.Namespace)
		if broke = before.failure == nil && before.showsRBAC; broke && m.failure == nil {
			m.failure = syntaxOf(files, name) // what is left of it may not even show a kind
		}
	}
	return m, m.failure != nil && (broke || (m.showsRBAC && !m.templated))
}

// syntaxOf returns the first syntax error of a file, or nil.
func syntaxOf(files *tree.Tree, name string) *object.Failure {
	data, _ := files.ReadFile(name) // a folder has no syntax
	for _, document := range unit.Documents(name, data) {
		if _, err := object.Decode(name, document, ""); err != nil {
			return SyntaxFailure(document, err)
		}
	}
	return nil
}
