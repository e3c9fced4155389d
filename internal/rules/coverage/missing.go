package coverage

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

var resourcesPath = yamlfile.Path{"resources"}

func missing(side *rules.Side, crd declaration.CRD) rules.Finding {
	d := module.Of(side.Declaration)
	finding := rules.Finding{
		Rule: Missing, Key: crd.Key(), At: crd.At, Related: []object.Span{d.Span(resourcesPath), crd.Document},
		Message: "the CRD " + describe(crd.Group, crd.Plural) + " has no entry in `rbac.yaml`; add one under `resources` that grants users access, or says why there is `noAccess`",
		NoFix:   "an entry cannot be added to `resources` as it is written",
	}
	if info, err := fs.Lstat(side.Files, d.Path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		finding.NoFix = "`rbac.yaml` is a symbolic link"
		return finding
	}
	finding.Repairs = func() []object.Repair {
		repair := asGranted(side, crd)
		s := stubber{d, crd, tree.Lines([]byte(d.Text))}
		if edits := s.edits(); s.appendsStub(edits) {
			title := "Add an entry for " + object.Quote(crd.Plural) + ", marked `TODO`"
			repair.Candidates = append(repair.Candidates, object.Candidate{Title: title, Edits: edits, Leaves: []string{TODO.ID}})
		}
		switch {
		case len(repair.Candidates) == 0:
			return nil
		case repair.Follows != "":
			return []object.Repair{repair}
		}
		return []object.Repair{repair, {Follows: object.FollowTemplates, Candidates: []object.Candidate{{}}}} // the base may have the entry
	}
	return finding
}

// asGranted proposes the entry of a CRD that users' roles already grant, which leaves nothing to decide.
func asGranted(side *rules.Side, crd declaration.CRD) object.Repair {
	d := module.Of(side.Declaration)
	if !d.Usable() || len(side.Renders) == 0 {
		return object.Repair{}
	}
	m := side.Comparison()
	var others []string // the roles for users that `resources` cannot stand for
	for _, p := range slices.Concat(m.Declared, m.Undeclared) {
		i := slices.IndexFunc(p.Sightings, func(s compare.Rendered) bool { return len(verbsOn(crd, s.Object)) > 0 })
		if i < 0 {
			continue
		}
		if d.CanStandFor(m, p) {
			if r := d.DeclareCRDs(m, nil, nil); len(r.Candidates[0].Edits) > 0 {
				return r
			}
		}
		if o := p.Sightings[i]; len(levelsOf(o.Object)) > 0 || slices.ContainsFunc(object.SortedKeys(o.Labels), m.Collects) {
			others = append(others, p.String())
		}
	}
	if len(others) == 0 {
		return object.Repair{}
	}
	content := *d.File
	reason := "only through " + object.List(others) + ", for which no level stands"
	content.Resources = append(slices.Clip(content.Resources), module.Resource{Group: crd.Group, Resource: crd.Plural, NoAccess: reason})
	edits, _ := d.Rewrite(content) // with no edits there is no fix
	title := "Add an entry for " + object.Quote(crd.Plural) + " that names the roles which grant it"
	return object.Repair{Follows: object.FollowTemplates, Candidates: []object.Candidate{{Title: title, Edits: edits}}}
}

// stubber appends an undecided entry to `resources`. The stubs of several CRDs
// must apply together, so a stub is always an insertion of its own, and whatever
// makes room for it is a separate edit that is the same for all.
type stubber struct {
	*module.Declaration
	crd   declaration.CRD
	lines []string
}

func (s stubber) edits() []object.Edit {
	d := s.Declaration
	list, inFlow := d.YAML.Node(resourcesPath), d.YAML.Root.Style&yaml.FlowStyle != 0
	at, margin := d.Span(resourcesPath), strings.Repeat(" ", d.YAML.Root.Column-1)
	switch {
	case list == nil && inFlow:
		return s.inFlow(d.Span(nil), "{", `"resources": [`, "],")
	case list == nil:
		end := d.Span(nil).EndLine + 1
		return []object.Edit{s.insert(end, margin+"resources:\n"), s.insert(end, s.block(margin+s.listIndent()))}
	case len(list.Content) == 0 && inFlow:
		return s.inFlow(at, "[", "", "")
	case len(list.Content) == 0:
		return append(s.dropEmptyValue(at), s.insert(at.EndLine+1, s.block(margin+s.listIndent())))
	case list.Style&yaml.FlowStyle != 0:
		return s.inFlow(d.Span(resourcesPath.To(len(list.Content)-1)), "}", ",", "")
	}
	return []object.Edit{s.insert(at.EndLine+1, s.block(s.dashIndent(list)))}
}

func (s stubber) insert(line int, text string) object.Edit {
	return object.Edit{File: s.Path, Line: line, EndLine: line - 1, Text: text}
}

func (s stubber) block(indent string) string {
	return fmt.Sprintf("%[1]s- group: %[2]s\n%[1]s  resource: %[3]s\n%[1]s  noAccess: \"TODO\"\n", indent, declaration.Scalar(s.crd.Group), declaration.Scalar(s.crd.Plural))
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }

// dashIndent returns what precedes the dashes of a block list. The node itself may start earlier, at an anchor.
func (s stubber) dashIndent(list *yaml.Node) string {
	for _, line := range s.lines[min(list.Line-1, len(s.lines)):] {
		if strings.HasPrefix(strings.TrimSpace(line), "-") {
			return indentOf(line)
		}
	}
	return ""
}

// listIndent returns how far the file's other lists are set in.
func (s stubber) listIndent() string {
	for _, value := range s.YAML.Root.Content {
		if value.Kind == yaml.SequenceNode && value.Style&yaml.FlowStyle == 0 {
			return s.dashIndent(value)
		}
	}
	return "  "
}

var emptyValue = regexp.MustCompile(`^([^#]*?)\s*(?:\[\s*\]|\[|\]|~|null|Null|NULL)(\s+#.*|\s*)$`)

// dropEmptyValue removes a `[]` or `null`, and keeps the comments around it.
func (s stubber) dropEmptyValue(at object.Span) []object.Edit {
	var edits []object.Edit
	for n := at.Line; n <= min(at.EndLine, len(s.lines)); n++ {
		if match := emptyValue.FindStringSubmatch(s.lines[n-1]); match != nil {
			edits = append(edits, object.Edit{File: s.Path, Line: n, EndLine: n, Text: asLine(match[1] + match[2])})
		}
	}
	return edits
}

func asLine(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return text + "\n"
}

// inFlow breaks a line after a bracket and puts the stub in between. Nodes do not
// say where they end, so it tries each such bracket until the file reads as it should.
func (s stubber) inFlow(within object.Span, bracket, before, after string) []object.Edit {
	stub := fmt.Sprintf("{group: %s, resource: %s, noAccess: \"TODO\"},\n", declaration.Scalar(s.crd.Group), declaration.Scalar(s.crd.Plural))
	if bracket == "}" && json.Valid([]byte(strings.Join(s.lines, "\n"))) { // which allows no comma at the end
		before, stub = "", fmt.Sprintf(`, {"group": %q, "resource": %q, "noAccess": "TODO"}`+"\n", s.crd.Group, s.crd.Plural)
	}
	for n := within.Line; n <= min(within.EndLine, len(s.lines)); n++ {
		line := s.lines[n-1]
		indent := indentOf(line)
		if !strings.HasPrefix(line, indent+"{") {
			indent += "  "
		}
		for i := range len(line) {
			head := line[:i+1]
			if !strings.HasSuffix(head, bracket) {
				continue
			}
			opening, rest := head+before, after+strings.TrimPrefix(strings.TrimLeft(line[len(head):], " "), ",")
			if strings.HasPrefix(strings.TrimSpace(rest), "#") {
				opening, rest = opening+" "+strings.TrimSpace(rest), ""
			}
			edits := []object.Edit{s.insert(n, opening+"\n"), s.insert(n, indent+stub), {File: s.Path, Line: n, EndLine: n, Text: asLine(indent + rest)}}
			if s.appendsStub(edits) {
				return edits
			}
		}
	}
	return nil
}

func (s stubber) appendsStub(edits []object.Edit) bool {
	want := *s.File
	want.Resources = append(slices.Clone(want.Resources), module.Resource{Group: s.crd.Group, Resource: s.crd.Plural, NoAccess: "TODO"})
	return yields(s.Declaration, edits, want)
}

// yields reports whether the edits turn rbac.yaml into a file with that content.
func yields(d *module.Declaration, edits []object.Edit, want module.File) bool {
	text, err := tree.Apply([]byte(d.Text), edits)
	if err != nil {
		return false
	}
	var got module.File
	document, fault := yamlfile.Parse(text)
	return fault == nil && document.Decode(&got) == nil && reflect.DeepEqual(got, want)
}
