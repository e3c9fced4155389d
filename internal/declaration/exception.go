package declaration

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// Exception states of one object what no entry can, and why. It is written in comments, which the platform's linter passes over:
//
//	# exception: ClusterRole/d8:widgets:painter
//	#   reason: an account's rule takes no `when`
//	#   grants: get, list on nodes (when: .Values.widgets.inventory)
type Exception struct {
	Object string // as object.ID writes it
	Reason string
	Facts  []Stated
	At     object.Span
}

// The keys of an exception's facts.
const (
	File       = "file"       // the template that renders the object, or Nowhere
	Label      = "label"      // with its value if roles collect by it
	Annotation = "annotation" // likewise
	Token      = "token"      // whether an account's pods get it
	Collects   = "collects"   // a selector of an aggregating role
	Binds      = "binds"      // a role to a subject
	Grants     = "grants"
	Lacks      = "lacks" // a declared permission or subject
)

// FactKeys lists them as they are written.
var FactKeys = []string{File, Label, Annotation, Token, Collects, Binds, Grants, Lacks}

// Nowhere is the File of a declared object that does not render.
const Nowhere = "none"

// Fact is one thing that is true of an object. Only a permission has a Verb.
type Fact struct{ Key, Verb, Value string }

func (f Fact) String() string {
	if f.Verb == "" {
		return f.Key + ": " + f.Value
	}
	return f.Key + ": " + f.Verb + " on " + f.Value
}

// Stated is a fact and its condition, if it has one.
type Stated struct {
	Fact
	When  string // a condition that Helm evaluates
	Under string // or else the template's text for it, which needs variables that only the template has
	At    object.Span
}

// Clause words the condition as the file does.
func (s Stated) Clause() string {
	switch {
	case s.When != "":
		return " (when: " + s.When + ")"
	case s.Under != "":
		return " (under: " + s.Under + ")"
	}
	return ""
}

var notInWord = regexp.MustCompile(`[\s()%\pC\pZ]`)

// Word escapes what would keep a name from being read back as one word of one comment.
func Word(name string) string {
	return notInWord.ReplaceAllStringFunc(name, func(s string) string { return fmt.Sprintf("%%%02X", s) })
}

// PermissionFact words a permission.
func PermissionFact(key string, p object.Permission) Fact {
	target := Word(strings.TrimPrefix(p.APIGroup+"/"+p.Resource, "/") + p.NonResourceURL)
	if p.ResourceName != "" {
		target += " named " + Word(p.ResourceName)
	}
	return Fact{key, cmp.Or(strings.ReplaceAll(Word(p.Verb), ",", "%2C"), `""`), cmp.Or(target, `""`)}
}

var (
	exceptionLine = regexp.MustCompile(`^\s*#\s*exception:\s*((?:\S+/)?(?:ServiceAccount|(?:Cluster)?Role(?:Binding)?)/\S+)\s*$`)
	factLine      = regexp.MustCompile(`^\s*#\s+([a-z]+):\s*(.*?)\s*$`)
	clause        = regexp.MustCompile(`^(.*?) \((when|under): (.*)\)$`)
)

// ReadExceptions finds the exceptions in the text. One with no reason does not count.
func (d *Declaration) ReadExceptions() {
	var all []*Exception
	for i, text := range d.lines() {
		at := object.Origin{File: d.Path, Line: i + 1}.Span()
		if m := exceptionLine.FindStringSubmatch(text); m != nil {
			all = append(all, &Exception{Object: m[1], At: at})
		} else if m := factLine.FindStringSubmatch(text); m != nil && len(all) > 0 && all[len(all)-1].At.EndLine == i {
			d.readFact(all[len(all)-1], m[1], m[2], at)
		}
	}
	for _, e := range all {
		switch {
		case e.Reason == "" || IsTODO(e.Reason):
			d.refuse(e, e.At, "has no `reason`, so it does not count; add a line `#   reason: …`")
		case d.Exception(e.Object) != nil:
			d.refuse(e, e.At, "is the second for that object, so it does not count; merge the two")
		default:
			d.Exceptions = append(d.Exceptions, e)
		}
	}
}

func (d *Declaration) lines() []string {
	return slices.Collect(strings.Lines(strings.TrimPrefix(d.Text, "\ufeff")))
}

func (d *Declaration) refuse(e *Exception, at object.Span, fault string) {
	d.Problems = append(d.Problems, Problem{Kind: Open, Key: e.Object + " " + fault, At: at, Message: "the exception for " + object.Quote(e.Object) + " " + fault})
}

func (d *Declaration) readFact(e *Exception, key, value string, at object.Span) {
	e.At.EndLine = at.Line
	s := Stated{Fact: Fact{Key: key, Value: value}, At: at}
	if m := clause.FindStringSubmatch(value); m != nil && m[2] == "when" {
		s.Value, s.When = m[1], m[3]
	} else if m != nil {
		s.Value, s.Under = m[1], m[3]
	}
	switch verbs, target, isPermission := strings.Cut(s.Value, " on "); {
	case key == "reason":
		e.Reason = value
	case !slices.Contains(FactKeys, key):
		d.refuse(e, at, "has the unknown key "+object.Quote(key)+"; use `reason` or one of "+object.QuoteAll(FactKeys))
	case s.When != "" && CheckCondition(s.When) != nil:
		d.refuse(e, at, "has a `when` that "+CheckCondition(s.When).Error())
	case isPermission:
		for verb := range strings.SplitSeq(verbs, ",") {
			s.Verb, s.Value = strings.TrimSpace(verb), target
			e.Facts = append(e.Facts, s)
		}
	default:
		e.Facts = append(e.Facts, s)
	}
}

// Exception returns the one for an object, or nil.
func (d *Declaration) Exception(name string) *Exception {
	if i := slices.IndexFunc(d.Exceptions, func(e *Exception) bool { return e.Object == name }); i >= 0 {
		return d.Exceptions[i]
	}
	return nil
}

// Find returns the line that states a fact. The exception may be nil.
func (e *Exception) Find(fact Fact) (Stated, bool) {
	if e != nil {
		if i := slices.IndexFunc(e.Facts, func(s Stated) bool { return s.Fact == fact }); i >= 0 {
			return e.Facts[i], true
		}
	}
	return Stated{}, false
}

// Lines writes the exception, with the verbs of each resource on one line. One with no facts has no lines.
func (e *Exception) Lines() []string {
	var joined []Stated
	for _, s := range e.Facts {
		i := slices.IndexFunc(joined, func(j Stated) bool { return j.Key == s.Key && j.Value == s.Value && j.Clause() == s.Clause() })
		if i < 0 {
			joined = append(joined, s)
		} else if !slices.Contains(strings.Split(joined[i].Verb, ", "), s.Verb) {
			joined[i].Verb += ", " + s.Verb
		}
	}
	if len(joined) == 0 {
		return nil
	}
	slices.SortStableFunc(joined, func(a, b Stated) int { return slices.Index(FactKeys, a.Key) - slices.Index(FactKeys, b.Key) })
	lines := []string{"# exception: " + e.Object, "#   reason: " + object.Printable(e.Reason)}
	for _, s := range joined {
		lines = append(lines, "#   "+s.String()+object.Printable(s.Clause()))
	}
	return lines
}

// Mentions reports whether a comment names an object by kind and name, as the lists of hand-written
// objects do that the platform's linter and earlier releases of `init` write.
func (d *Declaration) Mentions(id object.ID) bool {
	return slices.ContainsFunc(d.lines(), func(line string) bool {
		if !strings.HasPrefix(line, "#") || !strings.Contains(line, id.Name) || exceptionLine.MatchString(line) || factLine.MatchString(line) {
			return false
		}
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" /,()`\r\n", r) })
		return slices.Contains(words, id.Kind) && slices.Contains(words, id.Name)
	})
}

// Except returns the edits that write exceptions in place of those for the same objects, whose reasons stay. New ones go last.
func (d *Declaration) Except(exceptions ...*Exception) []object.Edit {
	var edits []object.Edit
	lines := tree.Lines([]byte(strings.TrimPrefix(d.Text, "\ufeff")))
	for _, e := range exceptions {
		old := d.Exception(e.Object)
		if old == nil {
			if len(e.Facts) > 0 {
				edits = append(edits, object.Edit{File: d.Path, Line: len(lines) + 1, EndLine: len(lines), Text: "\n" + strings.Join(e.Lines(), "\n") + "\n"})
			}
			continue
		}
		first := old.At.Line
		if len(e.Facts) == 0 && first > 1 && strings.TrimSpace(lines[first-2]) == "" {
			first--
		}
		now := Exception{Object: e.Object, Reason: old.Reason, Facts: e.Facts}
		edits = append(edits, yamledit.Replace(d.Path, first, lines[first-1:old.At.EndLine], now.Lines())...)
	}
	return edits
}
