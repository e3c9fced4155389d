package argocd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/object"
)

func (j *judge) undefinedRole(l *argopolicy.Line) bool {
	// Of a chain of roles that ends in nothing, the last line is at fault.
	if !l.IsAssignment() || j.Partial() || l.Role == "role:none" || j.Grants(l.Role) || j.HasRoles(l.Role) {
		return false
	}
	if argopolicy.IsProjectRole(l.Role) && !slices.ContainsFunc(j.Projects, func(p *argopolicy.Project) bool { return strings.HasPrefix(l.Role, "proj:"+p.Name+":") }) {
		return false
	}
	f := j.about(undefinedRole, l)
	f.Message = fmt.Sprintf("%s gets nothing from this line: no `p` line defines %s.", quote(l.Subject), quote(l.Role))
	defined := j.Roles()
	meant := nearest(l.Role, defined)
	if slices.Contains(defined, "role:"+l.Role) {
		meant = "role:" + l.Role
	}
	if meant == "" {
		f.Message += " Define the role, or remove the line."
		return j.add(f)
	}
	f.Message += " Did you mean " + quote(meant) + "?"
	// A role with a similar name may be quite another team's.
	j.offer(&f, object.Repair{Widens: true, Proposal: true}, "Assign "+quote(meant), consequences, func(d *draft) { d.replace(l, with(l, roleField, meant)) })
	return j.add(f)
}

func (j *judge) groupsWithoutRole(lines []*argopolicy.Line) {
	if j.Settings == nil {
		return // it may be a local account
	}
	bySubject := map[string][]*argopolicy.Line{}
	for _, l := range lines {
		if l.IsRule() && l.Project == "" {
			bySubject[l.Subject] = append(bySubject[l.Subject], l)
		}
	}
	for _, name := range j.Subjects() {
		_, isAccount := j.Settings["accounts."+name]
		own := bySubject[name]
		if len(own) == 0 || isAccount || argopolicy.IsProjectRole(name) || j.HasRoles(name) {
			continue
		}
		f := j.about(groupWithoutRole, own[0])
		f.Key = name
		f.Message = fmt.Sprintf("if %s is a group, its `p` lines do nothing: Argo CD looks only at groups that start a `g` line. "+
			"They do work for a user with that id. For a group, move them to a role and assign it.", quote(name))
		role := "role:" + name
		j.offer(&f, object.Repair{Widens: true, Proposal: true}, "Move the lines to "+quote(role)+" and assign it", consequences, func(d *draft) {
			d.failed = j.Grants(role)
			for _, l := range own[:len(own)-1] {
				d.replace(l, with(l, subjectField, role))
			}
			last := own[len(own)-1]
			d.replace(last, with(last, subjectField, role), argopolicy.Format("g", name, role))
		})
		j.add(f)
	}
}

// projectLine holds a line of an AppProject to what Argo CD's API would accept.
func (j *judge) projectLine(l *argopolicy.Line) bool {
	if l.Project == "" {
		return false
	}
	subject, prefix := "proj:"+l.Project+":"+l.ProjectRole, l.Project+"/"
	ofProject := slices.ContainsFunc(argopolicy.Resources, func(r *argopolicy.Resource) bool { return r.OfProject && r.Name == l.Resource })
	var faults []string
	repaired := l
	if l.IsRule() && l.Subject != subject {
		faults = append(faults, fmt.Sprintf("its subject is %s, so it does not apply to %s", quote(l.Subject), quote(subject)))
		repaired = argopolicy.ParseLine(with(repaired, subjectField, subject))
	}
	if ofProject && !strings.HasPrefix(strings.TrimPrefix(l.Object, "^"), prefix) {
		faults = append(faults, fmt.Sprintf("its object is %s, and a project's lines count only within %s", quote(l.Object), quote(prefix+"*")))
		_, name, scoped := strings.Cut(l.Object, "/")
		if !scoped || strings.HasPrefix(name, "/") { // a bare name, or a URL
			name = l.Object
		}
		if name == l.Project {
			name = "*"
		}
		repaired = argopolicy.ParseLine(with(repaired, objectField, prefix+name))
	}
	switch {
	case l.IsAssignment():
		faults = append(faults, "a role takes only `p` lines, and its members go under `groups`")
	case !ofProject && !j.Modes.Regex && len(resourcesOf(l)) > 0:
		faults = append(faults, "its resource is "+quote(l.Resource)+", and must be applications, applicationsets, logs, exec, clusters or repositories")
	}
	if len(faults) == 0 {
		return false
	}
	f := j.about(projectRoleInvalid, l)
	f.Message = fmt.Sprintf("this line does not fit the role %s of the project %s: %s. Argo CD's API refuses such a project; applied from Git, it loads as written.",
		quote(l.ProjectRole), quote(l.Project), strings.Join(faults, ", and "))
	if repaired != l {
		j.offerLine(&f, l, "Keep the line to its own role and project", consequences, repaired.Text)
	}
	return j.add(f)
}
