package rbac

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Link is the way in which an object names an account or a role.
type Link int

// The links of the chain from a pod to its rules.
const (
	Defines Link = iota // it is the account or the role
	RunsAs              // a workload's pods use the account
	Subject             // a binding gives its role to the account
	RoleRef             // a binding gives the role
)

// Mention is a place at which an object names an account or a role. A pod has its rights only if all of them agree.
type Mention struct {
	Site
	In *object.Object
	Of object.ID

	subject int
}

// Site is equal for the mentions that the same source lines print, whatever the values.
type Site struct {
	Part     Link
	Template string
	At       object.Origin // the line of the object's kind, or of the subject's name
	Packed   string        // the object, if it comes from an archive, where one line stands for all
}

// Mentions lists those of one object. Of a binding's, the first is its role.
func (c *Cache) Mentions(o *object.Object) []Mention {
	mentions, known := c.mentions[o]
	if known || o.Set != nil || o.Holder != nil || (!o.IsRBAC() && o.RunsAs == "") {
		return mentions // what a Hive set or a controller applies may lie in another cluster
	}
	packed := ""
	if last := len(o.Lines) - 1; last > 0 && o.Lines[0].Origin == o.Lines[last].Origin && o.Lines[0].Origin == o.Lines[last/2].Origin {
		packed = o.Kind + "/" + o.Name
	}
	site := func(part Link) Site { return Site{part, o.Template, kindLine(o), packed} }
	switch {
	case o.RunsAs != "":
		mentions = []Mention{{Site: site(RunsAs), In: o, Of: AccountOf(o)}}
	case !o.IsBinding():
		mentions = []Mention{{Site: site(Defines), In: o, Of: o.ID}}
	default:
		mentions = []Mention{{Site: site(RoleRef), In: o, Of: RoleOf(o)}}
	}
	for i := range o.Subjects {
		if m := (Mention{In: o, Of: subjectOf(o, i).ID, subject: i}); o.IsBinding() && m.Of.Kind == object.ServiceAccount {
			m.Part = Subject
			m.Site = Site{Subject, o.Template, m.Name().Origin(), packed}
			mentions = append(mentions, m)
		}
	}
	c.mentions[o] = mentions
	return mentions
}

// kindLine spares the parser where it can: a workload is long, and renders anew in many variants.
func kindLine(o *object.Object) object.Origin {
	if i := slices.IndexFunc(o.Lines, func(l object.Line) bool { return l.Text == "kind: "+o.Kind }); i >= 0 {
		return o.Lines[i].Origin
	}
	return o.Field("kind").Origin()
}

// Name returns the field that holds the name. A pod that runs as `default` may have none.
func (m Mention) Name() object.Node {
	switch m.Part {
	case RunsAs:
		spec := m.In.PodSpec()
		if legacy := spec.Field("serviceAccount"); legacy.Node != nil && spec.Field("serviceAccountName").Node == nil {
			return legacy
		}
		return spec.Field("serviceAccountName")
	case Subject:
		return m.In.Field("subjects").Item(m.subject).Field("name")
	case RoleRef:
		return m.In.Field("roleRef", "name")
	}
	return m.In.Field("metadata", "name")
}

// Namespace returns the field that decides the namespace, which may be absent.
func (m Mention) Namespace() object.Node {
	if m.Part == Subject && m.In.Subjects[m.subject].Namespace != "" {
		return m.In.Field("subjects").Item(m.subject).Field("namespace")
	}
	return m.In.Field("metadata", "namespace")
}

// MayCoincide reports whether two places may name this by chance: it is the account that
// every pod has unless told otherwise, or we gave the same made-up name to several values.
func MayCoincide(v object.Variant, id object.ID) bool {
	if id.Kind == object.ServiceAccount && id.Name == "default" {
		return true
	}
	if !MadeUp(v, id.Namespace+" "+id.Name) {
		return false
	}
	madeUp := strings.Count(v.Namespace, placeholder)
	for _, s := range v.Settings {
		madeUp += strings.Count(s.JSON(), placeholder)
	}
	return madeUp > 1
}

var (
	ownedThing  = regexp.MustCompile(`(?i:account|rbac|role|binding)|(^|\.)sa(\.|$)|SA\b`)
	ownerSwitch = regexp.MustCompile(`(?i)^(create|install|manage|use$|enabled?$|rbac$|serviceaccounts?$)|(create|accountenabled?|rbacenabled?)$|^enable(rbac|serviceaccount)$`)
	theirsName  = regexp.MustCompile(`(?i)existing|precreated|(external|custom)(service)?(account|role|clusterrole)`)
)

// HandsOver reports whether the value at a path says who provides an account, a role or a binding:
// the chart or its user. So do `serviceAccount.create`, `rbac.enabled` and `rbac.existingRole`.
func HandsOver(path []string) bool {
	if len(path) == 0 {
		return false
	}
	last := func(n int) string { return strings.Join(path[max(0, len(path)-n):], ".") }
	if strings.HasPrefix(last(1), "enable") { // `rbac.leaderElection.enabled` is a feature
		return ownedThing.MatchString(last(2)) && (ownerSwitch.MatchString(last(1)) || theirsName.MatchString(last(2)))
	}
	return ownedThing.MatchString(last(3)) && (ownerSwitch.MatchString(last(1)) || theirsName.MatchString(last(3)))
}
