package argocd

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// draft is a repair being written. It comes to nothing if one of its edits cannot be made.
type draft struct {
	head *argopolicy.Locator
	object.Candidate
	failed bool
}

// consequences are the findings that a line may bring once it works.
var consequences = []*rules.Rule{sensitiveGrant, adminForEveryone, ineffectiveDeny, groupWithoutRole}

const notOnALine = "the line is not written on a line of its own, in a literal block or as a list item, so it has to be changed by hand"

// offer gives a finding a repair, which is written only if it is asked for.
func (j *judge) offer(f *rules.Finding, repair object.Repair, title string, leaves []*rules.Rule, write func(*draft)) {
	earlier := f.Repairs
	f.Repairs = func() []object.Repair {
		var repairs []object.Repair
		if earlier != nil {
			repairs = earlier()
		}
		d := &draft{head: j.pass.Locator, Candidate: object.Candidate{Title: title}}
		for _, rule := range leaves {
			d.Leaves = append(d.Leaves, rule.ID)
		}
		if write(d); d.failed || len(d.Edits) == 0 {
			return repairs
		}
		repair.Candidates = []object.Candidate{d.Candidate}
		return append(repairs, repair)
	}
}

// offerLine offers to put other lines in the place of one.
func (j *judge) offerLine(f *rules.Finding, l *argopolicy.Line, title string, leaves []*rules.Rule, texts ...string) {
	repaired := argopolicy.ParseLine(texts[len(texts)-1])
	j.offer(f, object.Repair{Widens: repaired.Effect != argopolicy.Deny && f.Rule != invalidPolicy && f.Rule != regexMode}, title, leaves, func(d *draft) { d.replace(l, texts...) })
	if !strings.Contains(j.pass.Locator.Source(l.At), l.Text) {
		f.NoFix = notOnALine + ": " + quote(repaired.Text)
	}
}

func (d *draft) edit(at object.Origin, owner object.ID, replaces bool, lines ...string) {
	edit := object.Edit{File: at.File, Line: at.Line, EndLine: at.Line, Text: strings.Join(lines, "\n") + "\n"}
	if !replaces {
		edit.EndLine--
	}
	d.Edits, d.Changes = append(d.Edits, edit), append(d.Changes, object.Scope{ID: owner, Fields: []string{"data", "spec"}})
}

// ownLine matches what may stand before a policy line that has a line of the file to itself.
var ownLine = regexp.MustCompile(`^(\s*)(?:- +(["']?))?$`)

// render writes lines in the style of an existing one.
func (d *draft) render(like *argopolicy.Line, texts []string) []string {
	before, after, found := strings.Cut(d.head.Source(like.At), like.Text)
	style := ownLine.FindStringSubmatch(before)
	if d.failed = d.failed || !found || (style == nil && len(texts) > 1); d.failed {
		return nil
	}
	var lines []string
	for i, text := range texts {
		switch {
		case style != nil && strings.HasPrefix(text, "#"):
			lines = append(lines, style[1]+text)
		case style != nil && i < len(texts)-1:
			lines = append(lines, before+text+style[2])
		default:
			lines = append(lines, before+text+after)
		}
	}
	return lines
}

func (d *draft) replace(l *argopolicy.Line, texts ...string) {
	d.edit(l.At, l.Owner, true, d.render(l, texts)...)
}

// addBelow puts new lines after an existing one.
func (d *draft) addBelow(l *argopolicy.Line, texts ...string) {
	if lines := d.render(l, append(slices.Clip(texts), l.Text)); lines != nil {
		d.edit(object.Origin{File: l.At.File, Line: l.At.Line + 1}, l.Owner, false, lines[:len(texts)]...)
	}
}

var keyAndValue = regexp.MustCompile(`^(\s*["']?)([\w.-]+)(["']?\s*:)(?:\s+("[^"]*"|'[^']*'|[^#\s](?:[^#]*[^#\s])?))?(\s+#.*)?\s*$`)

// rewrite gives a setting another key and value. An empty one stays as it is written.
func (d *draft) rewrite(s argopolicy.Setting, key, value string) {
	source := d.head.Source(s.At)
	parts := keyAndValue.FindStringSubmatch(source)
	if literal := s.Key + "=" + s.Value; strings.HasSuffix(source, "- "+literal) { // of a kustomize generator
		d.edit(s.At, s.Owner, true, strings.TrimSuffix(source, literal)+key+"="+value)
		return
	}
	if d.failed = d.failed || parts == nil || parts[2] != s.Key; d.failed {
		return
	}
	if value != s.Value {
		parts[4] = strconv.Quote(value)
	}
	if key != s.Key && parts[4] == "" {
		d.failed = true
	}
	d.edit(s.At, s.Owner, true, parts[1]+key+parts[3]+" "+parts[4]+parts[5])
}

// setFlag sets a key of argocd-cm, adding it beside another if it is not there.
func (d *draft) setFlag(in *argopolicy.Instance, key, value string) {
	if s, isSet := in.Settings[key]; isSet && strings.Contains(d.head.Source(s.At), key) {
		d.rewrite(s, key, value)
		return
	}
	slot := in.SettingsSlot
	for _, sibling := range in.Settings.Keys() {
		if s := in.Settings[sibling]; s.Key == sibling && strings.HasPrefix(strings.TrimSpace(d.head.Source(s.At)), sibling+":") {
			slot = argopolicy.Setting{At: s.At, Owner: s.Owner}
		}
	}
	source := d.head.Source(slot.At)
	if d.failed = d.failed || !keyAndValue.MatchString(source); d.failed {
		return
	}
	indent, entry := source[:len(source)-len(strings.TrimLeft(source, " "))], key+": "+strconv.Quote(value)
	if slot.Key != "" {
		d.edit(slot.At, slot.Owner, false, indent+slot.Key+":", indent+"  "+entry)
		return
	}
	// The comment above a key belongs to it.
	for strings.HasPrefix(d.head.Source(object.Origin{File: slot.At.File, Line: slot.At.Line - 1}), indent+"#") {
		slot.At.Line--
	}
	d.edit(slot.At, slot.Owner, false, indent+entry)
}

// with returns a line with one field replaced, keeping its spacing where it can.
func with(l *argopolicy.Line, field int, value string) string {
	written := strings.Split(l.Text, ",")
	if len(written) == len(l.Fields) && !strings.ContainsAny(l.Text+value, `"`) && !strings.Contains(value, ",") {
		written[field] = strings.TrimSuffix(written[field], l.Fields[field]) + value
		return strings.Join(written, ",")
	}
	fields := slices.Clone(l.Fields)
	fields[field] = value
	return argopolicy.Format(fields...)
}

// The positions of a line's fields.
const (
	subjectField  = 1
	resourceField = 2
	roleField     = 2
	actionField   = 3
	objectField   = 4
)
