package static

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/unseen"
)

// Use is what the jobs of a review do with a file.
type Use int

// The uses, from the least that is seen of a file to the most.
const (
	Unread     Use = iota
	Undeployed     // it is a part of a chart or a module that nothing here renders
	IdleValues     // it holds values that no variant has
	AsManifest     // a manifests unit decodes it
	AsResource     // a kustomization or a deployment decodes it
	AsTemplate     // a chart renders it, and reports the branches that it did not reach
	AsInput        // it holds patches or values, which show in what they are applied to
)

// Net finds the changed roles and bindings that no job reviews. It goes by what the jobs are given,
// not by what they return, so it needs no other shard's result.
type Net struct {
	Base, Head *tree.Tree
	Diff       *tree.Diff // nil in a lint

	// Gains are lines of head that are known to have been reviewed. They only spare decoding their files again.
	Gains map[string][]int
}

var namesItself = regexp.MustCompile(`metadata["']?\s*:|\{\{-?\s*(include|template)`)

// Gaps returns at most one for each role or binding of a file. In a lint, only what every tool drops is one.
// It asks for the use of the file only if that matters.
func (n Net) Gaps(name string, use func() Use) []object.Gap {
	purpose := unit.PurposeOf(name)
	if purpose == unit.Illustration {
		return nil
	}
	head := n.open(n.Head, name)
	if n.Diff == nil {
		return head.dropped()
	}
	base := n.open(n.Base, name)
	gaps := n.grantGaps(base, head, purpose, use)
	if keys, found := unseen.RBACInReleases(name, base.text, head.text); found && len(gaps) == 0 && use() != AsInput {
		return []object.Gap{{
			Origin: unseen.Change{Base: n.Base, Head: n.Head, Diff: n.Diff}.LineOf(name, keys), Changed: true, HidesRBAC: purpose == unit.Deployable,
			Reason: "the chart that is given these values is not rendered. Commit what it yields as a manifest, and list this file under `exclude`",
			Sign:   object.Setting{Path: keys}.Name(),
		}}
	}
	return gaps
}

func (n Net) grantGaps(base, head *netFile, purpose unit.Purpose, use func() Use) []object.Gap {
	if len(base.grants)+len(head.grants) == 0 {
		return nil
	}
	name := head.name
	hunks := n.Diff.Hunks(name)
	if base.recoded || head.recoded {
		hunks = tree.Compare(base.alone(), head.alone()).Hunks(name)
	}
	var gaps []object.Gap
	add := func(line int, g unit.Grant, reason string, applied bool) {
		at := object.Origin{File: name, Line: max(1, min(line, len(head.lines)))}
		gaps = append(gaps, object.Gap{Origin: at, Reason: reason, Changed: true, HidesRBAC: applied, Subject: firstName(g)})
	}
	for _, g := range head.grants {
		if g.IsRule && len(gaps) > 0 && gaps[len(gaps)-1].Line >= g.DocumentLine() {
			continue // one gap stands for the rules of a document
		}
		if line, changed := changedLine(g, hunks, base, head); changed {
			if reason, applied := head.missed(g, use()); reason != "" {
				isScript := purpose == unit.Unknown && (g.Nested || bytes.Contains(head.text, []byte("<<")))
				add(line, g, reason, applied && purpose != unit.Auxiliary && !isScript)
			}
		}
	}
	for _, g := range base.grants {
		i := slices.IndexFunc(hunks, func(h tree.Hunk) bool { return h.Base.Line <= g.At && g.At <= h.Base.EndLine })
		if i < 0 || len(gaps) > 0 || len(head.grants) >= len(base.grants) {
			continue
		}
		if reason, _ := base.missed(g, use()); reason != "" {
			add(hunks[i].Head.Line, g, "a role or a binding that was never rendered is removed here, so the losses are not listed", false)
		}
	}
	return gaps
}

var nameField = regexp.MustCompile(`\bname["'\\]*\s*[:=]\s*["'\\]*([^\s"'\\,]+)`)

func firstName(g unit.Grant) string {
	if match := nameField.FindStringSubmatch(g.Text); match != nil {
		return match[1]
	}
	return ""
}

// changedLine returns the first line of a grant that the change writes, or before which it cuts something out of it.
func changedLine(g unit.Grant, hunks []tree.Hunk, base, head *netFile) (line int, changed bool) {
	for _, h := range hunks {
		if h.Head.Line > g.EndLine+1 || h.Head.EndLine+1 < g.Line {
			continue
		}
		if line, changed = head.says(max(g.Line, h.Head.Line), min(g.EndLine, h.Head.EndLine)); changed {
			return line, true
		}
		// A grant that goes whole is no cut in its neighbour.
		if slices.ContainsFunc(base.grants, func(old unit.Grant) bool {
			_, cut := base.says(max(old.Line, h.Base.Line), min(old.EndLine, h.Base.EndLine))
			return cut && ((old.At < h.Base.Line && g.At < h.Head.Line) || (old.At > h.Base.EndLine && g.At > h.Head.EndLine))
		}) {
			return min(h.Head.Line, g.EndLine), true
		}
	}
	return 0, false
}

// netFile is one side's version of a file.
type netFile struct {
	net     Net
	files   *tree.Tree
	name    string
	text    []byte
	recoded bool
	lines   []string
	grants  []unit.Grant

	decoded *manifest // nil until needed
	fails   bool      // the job that decodes it says so
	starts  []int     // the first lines of the roles and bindings that it yields
}

func (n Net) open(files *tree.Tree, name string) *netFile {
	data, _ := files.ReadFile(name) // a file that this tree lacks holds nothing
	f := &netFile{net: n, files: files, name: name, text: unit.Text(data), recoded: bytes.IndexByte(data, 0) >= 0}
	if bytes.IndexByte(f.text, 0) < 0 {
		f.grants, f.lines = unit.Grants(f.text), tree.Lines(f.text)
		if n.Diff != nil && unit.PurposeOf(name) == unit.Deployable {
			f.grants = append(f.grants, unit.Traces(f.text, f.grants)...)
		}
	}
	return f
}

func (f *netFile) alone() *tree.Tree { return tree.Empty().With(map[string][]byte{f.name: f.text}) }

// says returns the first of some lines that is neither blank nor a comment.
func (f *netFile) says(first, last int) (line int, found bool) {
	for line = first; line <= min(last, len(f.lines)); line++ {
		text := strings.TrimSpace(f.lines[line-1])
		isComment := (strings.HasPrefix(text, "#") && !strings.HasPrefix(text, "#@")) || strings.HasPrefix(text, "//")
		if text != "" && text != "---" && (!isComment || strings.Contains(text, "\r")) {
			return line, true
		}
	}
	return 0, false
}

const droppedReason = "Helm, kustomize and kubectl drop this role or binding, as it follows `...` or a line that ends in CR alone, " +
	"but other tools apply it. Start it with a line of `---`, and save the file with LF or CRLF"

func (f *netFile) dropped() (gaps []object.Gap) {
	for _, g := range f.grants {
		if g.IsDropped() {
			gaps = append(gaps, object.Gap{Origin: object.Origin{File: f.name, Line: g.Line}, Reason: droppedReason})
		}
	}
	return slices.Compact(gaps)
}

// missed says why no job reviews a grant, or "" if one does, and whether it may be applied all the same.
func (f *netFile) missed(g unit.Grant, use Use) (reason string, applied bool) {
	switch {
	case use == AsInput || g.IsDescription() || (use == AsTemplate && g.IsRule):
		return "", false
	case use == Undeployed:
		return "no chart of this repository renders this role or binding. Add one that uses it, or list it under `exclude`", false
	case use == IdleValues:
		return "nothing uses this values file, so the role or binding in it was not rendered. Name the file under `variants` of its entry in `units`", true
	case use >= AsManifest && g.IsDropped():
		return droppedReason, true
	case use == AsTemplate && !g.InString() && (!g.Nested || isUnwrapped(g)):
		return "", false
	case (use == AsManifest || use == AsResource) && f.decodes(g, use):
		return "", false
	case g.IsRule && f.isGeneratedBundle():
		return "these rules of a generated bundle are not read. Their source is reviewed in their place", false
	case g.IsRule:
		return "these rules are in no role that is rendered, so who holds them is not known. " +
			"If these are a chart's values, name the file under `variants` in `.rbacbot.yaml`. Otherwise commit the role that is made of them, and list this file under `exclude`", !g.OnlyInforms()
	case g.InString():
		return "this role or binding is text inside a string, which is not read. Move it to a manifest of its own", true
	case use == Unread && !templateMark.MatchString(g.Text):
		return "no chart, kustomization or folder of manifests renders this role or binding. Move it to a manifest of its own", true
	case use == Unread || (use != AsTemplate && f.decoded.failure != nil) || placeholder.MatchString(g.Text):
		return "this role or binding is in another tool's template, which is not rendered. " +
			"Commit what that yields as a manifest, and list this file under `exclude`", true
	case g.OnlyInforms():
		return "this role or binding is in a policy that is not enforced, so it counts as no grant", false
	}
	return "this role or binding is a part of something else, and what is made of it is not known. Move it to a manifest of its own", true
}

// isGeneratedBundle reports whether the file is an operator's bundle that names its generator, or that changes along with a role.
func (f *netFile) isGeneratedBundle() bool {
	return bytes.Contains(f.text, []byte("ClusterServiceVersion")) && (bytes.Contains(f.text, []byte("operatorframework.io/builder")) ||
		slices.ContainsFunc(f.net.Diff.Files, func(name string) bool {
			data, _ := f.files.ReadFile(name) // a file that this tree lacks holds nothing
			return name != f.name && unit.PurposeOf(name) == unit.Deployable && len(unit.Grants(unit.Text(data))) > 0
		}))
}

// isUnwrapped reports whether a grant that a template nests in something has the place and the name that decoding asks for.
func isUnwrapped(g unit.Grant) bool {
	// In flow style, the first key stands for the document.
	return slices.Contains([]string{"", "apiVersion", "kind", "spec", "items", "objects"}, g.Field()) && namesItself.MatchString(g.Text)
}

// decodes reports whether the job that is given the file yields the grant, or reports that it does not parse.
func (f *netFile) decodes(g unit.Grant, use Use) bool {
	if g.IsRule {
		g.Line = g.DocumentLine() // its role starts before it
	}
	within := func(line int) bool { return g.Line-1 <= line && line <= g.EndLine } // in JSON, the brace comes a line before the keys
	gained := func(line int) bool { return line >= g.Line && within(line) }
	if f.files == f.net.Head && slices.ContainsFunc(f.net.Gains[f.name], gained) && !placeholder.MatchString(g.Text) {
		return true
	}
	if f.decoded == nil {
		var m manifest
		if use == AsManifest {
			m, f.fails = judgeManifest(f.files, f.name, Options{Base: f.net.Base, Head: f.net.Head})
		} else {
			m = readManifest(f.files, f.name, "")
			f.fails = m.failure != nil && !m.templated
		}
		f.decoded = &m
		for _, o := range m.objects {
			if o.Defines != nil {
				for _, patch := range o.Defines.Patches { // each has a gap of its own
					f.starts = append(f.starts, o.Field("spec", "patches").Item(patch.Position).Origin().Line)
				}
				continue
			}
			// A placeholder in place of a list hides its items.
			if o.ConcernsAccess() && o.Kind != object.ServiceAccount && (o.Malformed == "" || !placeholder.MatchString(o.Text())) {
				f.starts = append(f.starts, o.Root().Origin().Line)
			}
		}
	}
	return f.fails || slices.ContainsFunc(f.starts, within)
}

var placeholder = regexp.MustCompile(`(?m)(^\s*-|(rules|verbs|resources|apiGroups|subjects|roleRef)["']?:)\s*["']?(\$|\{\{)`)
