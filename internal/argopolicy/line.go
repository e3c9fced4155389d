// Package argopolicy reads Argo CD's own RBAC policy, evaluates it, and says who gains and loses what.
package argopolicy

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// The effects that do something.
const (
	Allow = "allow"
	Deny  = "deny"
)

// Line is one record of a policy.
type Line struct {
	Text   string   // trimmed
	Fields []string // as CSV reads them; nil if it cannot
	Fault  string   // why it does not load

	Subject                          string // of a `g` line, its member
	Resource, Action, Object, Effect string // of a `p` line
	Role                             string // of a `g` line

	At    object.Origin // zero for a built-in line
	Owner object.ID     // the object that holds it

	Project, ProjectRole string // set within an AppProject
	Implied              bool   // Argo CD writes it: a built-in line, or one for a project role's name or groups
	Group                string // the entry of `groups` that implies it
}

// ParseLine reads a line as Argo CD does. It returns nil for an empty line or a comment.
func ParseLine(text string) *Line {
	l := &Line{Text: strings.TrimSpace(text)}
	if l.Text == "" || l.Text[0] == '#' {
		return nil
	}
	reader := csv.NewReader(strings.NewReader(l.Text))
	reader.TrimLeadingSpace = true
	fields, err := reader.Read()
	if problem, isSyntax := errors.AsType[*csv.ParseError](err); isSyntax {
		l.Fault = "it is not valid CSV (" + problem.Err.Error() + ")"
		return l
	}
	switch l.Fields = fields; {
	case fields[0] == "p" && len(fields) == 6:
		l.Subject, l.Resource, l.Action, l.Object, l.Effect = fields[1], fields[2], fields[3], fields[4], fields[5]
	case fields[0] == "g" && len(fields) == 3:
		l.Subject, l.Role = fields[1], fields[2]
	case fields[0] == "p":
		l.Fault = fmt.Sprintf("it has %s, and `p, subject, resource, action, object, effect` has 6", object.Count(len(fields), "field"))
	case fields[0] == "g":
		l.Fault = fmt.Sprintf("it has %s, and `g, member, role` has 3", object.Count(len(fields), "field"))
	default:
		l.Fault = "its first field is " + object.Quote(fields[0]) + ", and must be `p` or `g`"
	}
	return l
}

// Format writes fields as a line, quoting those that need it.
func Format(fields ...string) string {
	written := make([]string, len(fields))
	for i, field := range fields {
		if written[i] = field; strings.ContainsAny(field, `,"`) || field != strings.TrimSpace(field) {
			written[i] = `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
		}
	}
	return strings.Join(written, ", ")
}

// IsRule reports whether it is a `p` line that loads.
func (l *Line) IsRule() bool { return l.Fault == "" && l.Fields[0] == "p" }

// IsAssignment reports whether it is a `g` line that loads.
func (l *Line) IsAssignment() bool { return l.Fault == "" && l.Fields[0] == "g" }

// IsBuiltIn reports whether the line comes with Argo CD.
func (l *Line) IsBuiltIn() bool { return l.Implied && l.Project == "" }

var substitution = regexp.MustCompile(`\$\{.*\}|\{\{.*\}\}|\$\(.*\)|<path:.*>`)

// IsUnresolved reports whether a text holds something that another tool replaces before Argo CD reads it.
func IsUnresolved(text string) bool { return substitution.MatchString(text) }

// Key is equal for lines that say the same in the same project, however they are spaced.
func (l *Line) Key() string {
	if l.Fields == nil {
		return l.Project + "\n" + l.Text
	}
	return l.Project + "\n" + strings.Join(l.Fields, "\n")
}

// IsRole reports whether a name is by convention a role's, which nobody signs in as.
func IsRole(name string) bool { return strings.HasPrefix(name, "role:") }

// IsProjectRole reports whether a name is that of an AppProject's role.
func IsProjectRole(name string) bool { return strings.HasPrefix(name, "proj:") }
