package argocd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// allBut returns the family's other rules. A policy that does not load hides all their findings.
func allBut(rule *rules.Rule) []*rules.Rule {
	return slices.DeleteFunc(slices.Clone(all), func(r *rules.Rule) bool { return r == rule })
}

func (j *judge) invalidLines(faults []*argopolicy.Line) {
	for _, l := range faults {
		f := j.about(invalidPolicy, l)
		f.Message = fmt.Sprintf("Argo CD cannot load this line: %s. The whole policy goes down with it, built-in roles included: "+
			"a running server does not fall back to the previous one, and a starting server exits.", l.Fault)
		if l.Project != "" {
			f.Message = fmt.Sprintf("Argo CD cannot load this line: %s. All roles of the project %s go down with it.", l.Fault, quote(l.Project))
		}
		title, repaired := mend(l)
		switch {
		case l.Group != "":
			f.Message += " A group is put into " + quote(l.Text) + " as it is, so a name with commas needs double quotes of its own."
			j.offer(&f, object.Repair{}, "Quote the group's name", allBut(invalidPolicy), func(d *draft) {
				dash, _, isItem := strings.Cut(d.head.Source(l.At), "- ")
				d.failed = !isItem || strings.ContainsAny(l.Group, `"'`)
				d.edit(l.At, l.Owner, true, dash+`- '"`+l.Group+`"'`)
			})
		case folded.MatchString(j.pass.Locator.Source(l.At)):
			f.Message += " The `>` makes YAML join the lines into one; write `|`."
			j.offer(&f, object.Repair{}, "Keep the lines apart", allBut(invalidPolicy), func(d *draft) {
				d.edit(l.At, l.Owner, true, strings.Replace(d.head.Source(l.At), ": >", ": |", 1))
			})
		case repaired != nil:
			j.offerLine(&f, l, title, allBut(invalidPolicy), repaired...)
		default:
			f.NoFix = "no single repair is evident, and an effect is never guessed"
		}
		j.add(f)
	}
}

var (
	folded          = regexp.MustCompile(`: >[-+]?\s*$`)
	trailingComment = regexp.MustCompile(`\s+#.*$`)
)

// uncomment returns a line without its trailing comment, and that comment as a line to go above it.
func uncomment(text string) (code string, above []string) {
	if comment := trailingComment.FindString(text); comment != "" {
		return strings.TrimSuffix(text, comment), []string{strings.TrimSpace(comment)}
	}
	return text, nil
}

// mend returns the one evident repair of a line that does not load, or nil.
func mend(l *argopolicy.Line) (title string, lines []string) {
	text, above := uncomment(l.Text)
	candidates := map[string]string{text: "Move the comment to a line of its own"}
	if trimmed := strings.TrimRight(text, ", "); trimmed != text {
		candidates[trimmed] = "Drop the trailing comma"
	}
	for i := 1; i < len(text); i++ {
		if text[i] == ' ' && text[i-1] != ' ' && text[i-1] != ',' && !strings.HasPrefix(strings.TrimSpace(text[i:]), ",") {
			candidates[text[:i]+","+text[i:]] = "Add the missing comma"
		}
	}
	if fields := strings.Split(text, ","); len(fields) > 2 {
		// In a distinguished name every part is an assignment.
		end := 1
		for end < len(fields) && strings.Contains(fields[end], "=") {
			end++
		}
		if end > 2 && end < len(fields) {
			name := strings.Trim(strings.Join(fields[1:end], ","), " '")
			candidates[fields[0]+`, "`+name+`",`+strings.Join(fields[end:], ",")] = "Quote the name that holds commas"
		}
		if first := strings.ToLower(strings.TrimSpace(fields[0])); first != fields[0] {
			candidates[first+text[len(fields[0]):]] = "Start the line with " + quote(first+",")
		}
	}
	for candidate, its := range candidates {
		if isPlausible(argopolicy.ParseLine(candidate)) {
			if lines != nil {
				return "", nil
			}
			title, lines = its, append(slices.Clip(above), candidate)
		}
	}
	return title, lines
}

func isPlausible(l *argopolicy.Line) bool {
	if l == nil || l.Fault != "" {
		return false
	}
	if l.IsAssignment() {
		return (argopolicy.IsRole(l.Role) || argopolicy.IsProjectRole(l.Role)) && !strings.Contains(l.Role, " ")
	}
	return (l.Effect == argopolicy.Allow || l.Effect == argopolicy.Deny) && len(resourcesOf(l)) > 0 && !strings.Contains(l.Action+l.Object, " ")
}

// gravity makes a line that fails to deny an error.
func gravity(effect string) report.Level {
	if strings.HasPrefix(strings.ToLower(strings.Trim(effect, `' `)), "den") {
		return report.Error
	}
	return report.Warning
}

// doesNothing opens a message with what a line fails to do.
func doesNothing(l *argopolicy.Line) string {
	switch {
	case l.IsAssignment():
		return "this line does not assign the role"
	case gravity(l.Effect) == report.Error:
		return "this line denies nothing"
	}
	return "this line grants nothing"
}

func (j *judge) deadLine(l *argopolicy.Line) bool {
	fields := slices.Clone(l.Fields)
	last := len(fields) - 1
	var above, faults []string
	if fields[last], above = uncomment(fields[last]); above != nil {
		faults = append(faults, "a policy has no trailing comments, so the last field is "+quote(l.Fields[last]))
	}
	for i, field := range fields {
		if fields[i] = strings.TrimSpace(field); fields[i] != field {
			faults = append(faults, "the space before the comma is part of "+quote(field))
		}
		if len(fields[i]) > 1 && fields[i][0] == '\'' && strings.HasSuffix(fields[i], "'") {
			faults, fields[i] = append(faults, "single quotes are part of "+quote(fields[i])), strings.Trim(fields[i], "'")
		}
	}
	incurable := j.incurable(l, fields)
	if effect := fields[last]; l.IsRule() && effect != argopolicy.Allow && effect != argopolicy.Deny {
		faults = append(faults, "its effect is "+quote(effect)+", and only `allow` and `deny` count")
		if fields[last] = strings.ToLower(effect); fields[last] != argopolicy.Allow && fields[last] != argopolicy.Deny {
			incurable = append(incurable, "")
		}
	}
	if faults = append(faults, incurable...); len(faults) == 0 {
		return false
	}
	f := j.about(deadLine, l, j.changed(argopolicy.MatchModeKey))
	f.Level, f.Message = gravity(l.Effect), doesNothing(l)+": "+faults[0]+"."
	if len(incurable) == 0 {
		j.offerLine(&f, l, "Clean the line", consequences, append(above, argopolicy.Format(fields...))...)
	} else {
		f.NoFix = "only its author knows what the line was meant to say"
	}
	return j.add(f)
}

// incurable lists the faults of a line that cleaning does not remove.
func (j *judge) incurable(l *argopolicy.Line, fields []string) []string {
	var faults []string
	if fields[subjectField] == "*" {
		faults = append(faults, "subjects are compared exactly, so `*` is no wildcard. What is meant for everyone belongs in the role that `policy.default` names")
	}
	if l.IsRule() && !j.Modes.Regex {
		for _, pattern := range fields[resourceField : objectField+1] {
			if !argopolicy.IsGlob(pattern) {
				faults = append(faults, quote(pattern)+" is no valid glob, so it matches nothing. Close each `[` and `{`")
			}
		}
	}
	return faults
}
