package copies

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/markers"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// editMarkers makes a change in the markers, and in the file that is generated from them.
func (c Change) editMarkers() (edits []object.Edit) {
	d, add := c.place.side, c.Add.Clone()
	lineFor := func(near markers.Marker, text string) string {
		prefix, _, _ := strings.Cut(d.sources.File(near.At.File).Line(near.At.Line), near.Text)
		if strings.TrimSpace(prefix) != "//" {
			prefix = "// "
		}
		return prefix + text + "\n"
	}
	var after []markers.Marker
	for _, m := range c.Markers {
		own := ruleset.Of(m.Rule)
		wanted := own
		if slices.ContainsFunc(c.Among, func(r *Role) bool { return r.ID == m.Role(c.Run.RoleName) }) {
			wanted = own.Difference(c.Remove)
		}
		for _, rule := range ruleset.Regroup(add) {
			more := m.Rule
			if more.Verbs = rule.Verbs; len(own) > 0 && add.IsSuperset(ruleset.Of(more)) && c.takes(m, ruleset.Sorted(own)[0]) {
				wanted, add = wanted.Union(ruleset.Of(more)), add.Difference(ruleset.Of(more))
			}
		}
		if wanted.Equal(own) {
			after = append(after, m)
			continue
		}
		edit := object.Edit{File: m.At.File, Line: m.At.Line, EndLine: m.At.Line}
		for _, rule := range ruleset.Regroup(wanted) {
			rule.Verbs = inOrder(rule.Verbs, m.Rule.Verbs)
			edit.Text, after = edit.Text+lineFor(m, m.Respell(rule)), append(after, markers.New(rule, m.Namespace, m.RoleName))
		}
		edits = append(edits, edit)
	}
	for _, rule := range ruleset.Regroup(add) {
		rule.Verbs = inOrder(rule.Verbs, nil)
		near := c.markerNear(object.Permissions(rule)[0])
		added := markers.New(rule, near.Namespace, near.RoleName)
		edits, after = append(edits, d.sources.File(near.At.File).Insert(near.At.Line, lineFor(near, added.Text))), append(after, added)
	}
	output := d.outputOf(c.Copy)
	if output == nil {
		return edits
	}
	if written, isExact := output.rewrite(after); isExact {
		return append(edits, written...)
	}
	follow := Change{Copy: output, Among: output.generated(), Add: beyond(c.Add, permissionsOf(output.generated())), Remove: c.Remove, Like: c.Like}
	return append(edits, follow.edits(false)...)
}

// takes reports whether a marker may be given more verbs. One in another file speaks for other code.
func (c Change) takes(m markers.Marker, p object.Permission) bool {
	return c.markerNear(p).At.File == m.At.File && slices.ContainsFunc(c.RoleFor(p).markers, func(own markers.Marker) bool { return own.At == m.At })
}

// markerNear returns the marker that a new one for a permission follows: the last of its nearest relatives.
func (c Change) markerNear(p object.Permission) (near markers.Marker) {
	var best []int
	for _, m := range c.RoleFor(p).markers {
		fit := []int{0, 0}
		if m.At.File == c.Near {
			fit[0] = 2
		} else if c.Near != "" && path.Dir(m.At.File) == path.Dir(c.Near) {
			fit[0] = 1
		}
		for _, q := range object.Permissions(m.Rule) {
			fit[1] = max(fit[1], kinship(p, q))
		}
		if slices.Compare(fit, best) >= 0 {
			near, best = m, fit
		}
	}
	return near
}

// inOrder sorts verbs as a marker has them, and the others as kubebuilder does.
func inOrder(verbs, written []string) []string {
	order := slices.Concat(written, []string{"get", "list", "watch", "create", "update", "patch", "delete"}, verbs)
	return slices.SortedFunc(slices.Values(verbs), func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) })
}

// markersFor returns those that a copy is generated from on a side, or nil.
func (d *side) markersFor(output *Copy) *Copy {
	for _, p := range d.marked() {
		if p.copies[0].Generates(output) {
			return p.copies[0]
		}
	}
	return nil
}

// regenerate writes a generated file anew, if the change is one that its markers ask for and nothing written by hand is lost.
func (c Change) regenerate() []object.Edit {
	if c.Run == nil {
		return nil
	}
	d := c.place.side
	marked := d.markersFor(c.Copy)
	if marked == nil {
		return nil
	}
	asked := permissionsOf(marked.own())
	byHand := beyond(permissionsOf(c.generated()), asked).Difference(c.Remove)
	if was := d.settled().markersFor(c.Copy); was != nil {
		byHand = beyond(byHand, permissionsOf(was.own()))
	}
	if len(byHand) > 0 || len(beyond(c.Add, asked)) > 0 || permissionsOf(wideOf(marked.own())).HasAny(c.Remove.UnsortedList()...) {
		return nil
	}
	edits, _ := c.rewrite(marked.Markers)
	return edits
}

// rewrite returns the edits that make the generated file what controller-gen writes for some markers. It is exact
// only if the file is as some known version writes it: that tells which version the project uses.
func (c *Copy) rewrite(all []markers.Marker) (edits []object.Edit, isExact bool) {
	d, file := c.place.side, c.Run.Output
	text := d.sources.File(file).Text
	header, _, _ := strings.Cut(text, "---\n")
	name := c.roleName()
	var asWritten []markers.Marker
	for _, r := range c.generated() {
		o, rules := r.rulesIn(0)
		namespace := ""
		if o.Field("metadata", "namespace").Node != nil {
			namespace = o.Namespace
		}
		for _, rule := range rules {
			asWritten = append(asWritten, markers.New(rule, namespace, r.Name))
		}
	}
	was := cmp.Or(d.settled().markersFor(c), &Copy{}).Markers
	for _, from := range [][]markers.Marker{was, asWritten} {
		for _, style := range markers.Styles {
			if header+markers.Generate(from, name, style) == text {
				return lineEdits(file, text, header+markers.Generate(all, name, style)), true
			}
		}
	}
	return nil, false
}

// roleName returns what the generator is told to call its roles.
func (c *Copy) roleName() string {
	if name := c.Run.RoleName; name != "" && !strings.Contains(name, "$") {
		return name
	}
	return c.generated()[0].Name
}

// generatedIDs lists the roles that the generated file has, or is to have.
func (c *Copy) generatedIDs() (ids []object.ID) {
	output, marked := c, c
	if c.Form == Markers {
		output = c.place.side.outputOf(c)
	} else {
		marked = c.place.side.markersFor(c)
	}
	if output == nil || marked == nil {
		return nil
	}
	for _, m := range marked.Markers {
		ids = object.AppendNew(ids, m.Role(output.roleName()))
	}
	for _, r := range output.generated() {
		ids = object.AppendNew(ids, r.ID)
	}
	return ids
}

// lineEdits returns the fewest edits that turn one text into another.
func lineEdits(file, before, after string) (edits []object.Edit) {
	with := func(text string) *tree.Tree { return tree.Empty().With(map[string][]byte{"file": []byte(text)}) }
	lines := slices.Collect(strings.Lines(after))
	for _, hunk := range tree.Compare(with(before), with(after)).Hunks("file") {
		edits = append(edits, object.Edit{File: file, Line: hunk.Base.Line, EndLine: hunk.Base.EndLine, Text: strings.Join(lines[hunk.Head.Line-1:hunk.Head.EndLine], "")})
	}
	return edits
}

var (
	generatedNote = regexp.MustCompile(`(?im)^\s*(#|\{\{-? */\*).*\b(auto-?generated|generated (by|from|with|file)|do not (edit|modify)).*$`)
	makeCommand   = regexp.MustCompile("[`'\"](make [\\w ./-]+)[`'\"]|[Rr]un:? (make [\\w-]+)")
	generatorName = regexp.MustCompile(`(?i)\b(?:by|with|using) ([\w./-]*\w)`)
)

// Regenerates returns the command that writes one of the copy's files. For a file that says no more than that it is generated, only that is known.
func (c *Copy) Regenerates(file string) (command string, isGenerated bool) {
	d := c.place.side
	switch {
	case d == nil || c.Form == Markers:
		return "", false
	case c.Run != nil && c.Run.Output == file && d.markersFor(c) != nil:
		return cmp.Or(c.Run.Command, d.usualCommand(c)), true
	}
	notes := strings.Join(generatedNote.FindAllString(d.sources.File(file).Text, 3), "\n")
	if match := makeCommand.FindStringSubmatch(notes); match != nil {
		return match[1] + match[2], true
	}
	generator := ""
	if match := generatorName.FindStringSubmatch(notes); match != nil {
		generator = spelledPlain(match[1])
	}
	scripts := d.named(markers.IsMakefile)
	d.files.Prefetch(scripts)
	for _, script := range scripts {
		dir := path.Dir(script)
		if path.Ext(script) == ".mk" {
			dir = d.moduleOf(script)
		}
		writes := regexp.MustCompile(`(>|-o|--output[ =])\s*(\./)?` + regexp.QuoteMeta(strings.TrimPrefix(file, dir+"/")) + `(\s|$)`)
		for _, step := range markers.Steps(script, dir, d.text(script)) {
			program, _, _ := strings.Cut(strings.TrimSpace(step.Text), " ")
			if strings.HasPrefix(step.Command, "make ") && (writes.MatchString(step.Text) || (len(generator) > 3 && strings.Contains(spelledPlain(program), generator)) ||
				(c.Form == CSV && strings.Contains(step.Text, "generate bundle") && strings.HasPrefix(file, path.Join(dir, "bundle")))) {
				return step.Command, true
			}
		}
	}
	return "", notes != ""
}

// spelledPlain makes `yaml-processor` and `YAML_PROCESSOR` the same.
func spelledPlain(name string) string { return notAWord.ReplaceAllString(strings.ToLower(name), "") }

// usualCommand is for a repository that does not show how it calls controller-gen.
func (d *side) usualCommand(output *Copy) string {
	makefile := path.Join(d.moduleOf(output.Run.Output), "Makefile")
	for _, step := range markers.Steps(makefile, path.Dir(makefile), d.text(makefile)) {
		if strings.HasSuffix(step.Command, " manifests") {
			return step.Command
		}
	}
	return "controller-gen rbac:roleName=" + output.roleName() + " paths=./..."
}
