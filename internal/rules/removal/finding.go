package removalrules

import (
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/removal"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// Group is the removals of one object, in several variants, sets or copies of a file. The first is the witness.
type Group []*removal.Removal

// Groups gathers the removals that pass a test: those of one identity, or of one line under several names.
func Groups(removals []*removal.Removal, wanted func(*removal.Removal) bool) []Group {
	var groups []Group
	byID, byLine := map[object.ID]int{}, map[object.Origin]int{}
	for _, r := range removals {
		if !wanted(r) {
			continue
		}
		line := r.Object.Field("metadata", "name").Origin()
		i, known := byID[r.Object.ID]
		if !known {
			// A loop may print several objects from one line, and in one variant they are not the same.
			if i, known = byLine[line]; !known || groups[i][0].Variant().Key() == r.Variant().Key() {
				i, groups = len(groups), append(groups, nil)
				byLine[line] = i
			}
		}
		byID[r.Object.ID], groups[i] = i, append(groups[i], r)
	}
	return groups
}

// Finding reports the group on the line that removes its object. All findings on one removal share a comment.
func (g Group) Finding(pass *rules.Pass, rule *rules.Rule, message string) rules.Finding {
	r := g[0]
	at, inBase := pass.Removals.Locate(r)
	return rules.Finding{
		Rule: rule, Key: r.Object.String(), Decision: "removal " + r.Object.String(),
		At: at.Span(), InBase: inBase, Witness: r.Variant(), Message: message, Also: g.elsewhere(),
		NoFix: "whether and how to remove it is a decision",
	}
}

// elsewhere names the other carriers and files in which the same happens.
func (g Group) elsewhere() []string {
	var places []string
	for _, r := range g[1:] {
		switch {
		case r.Carrier != nil && g[0].Carrier != nil && r.Carrier.ID != g[0].Carrier.ID:
			places = append(places, nameOf(r.Carrier))
		case r.Object.Set != nil && r.Object.Template != g[0].Object.Template:
			places = append(places, object.Quote(r.Object.Template))
		}
	}
	return places
}

// Event says, without a full stop, what the change does to an object: "ClusterRole `a` is removed from SyncSet `b`".
func Event(r *removal.Removal) string {
	verb := "is removed"
	if r.Cause == removal.Dropped {
		if renamed := r.RenamedTo(); renamed != nil {
			verb = "is renamed to " + object.Quote(renamed.Name)
		}
	}
	return r.Object.Describe() + " " + happens(r, verb)
}

func happens(r *removal.Removal, verb string) string {
	switch {
	case r.Carrier == nil:
		return verb + variantOf(r)
	case r.Cause == removal.CarrierGone:
		verb += " along with " + nameOf(r.Carrier)
	case r.Cause == removal.Retargeted && len(r.Targets.Clusters) > 0:
		verb += " for " + object.List(object.Quoted(r.Targets.Clusters)) + ", which " + nameOf(r.Carrier) + " no longer lists"
	case r.Cause == removal.Retargeted:
		verb += " for the clusters that " + nameOf(r.Carrier) + " no longer selects"
	case strings.HasSuffix(verb, "removed"):
		verb += " from " + nameOf(r.Carrier)
	default:
		verb += " in " + nameOf(r.Carrier)
	}
	if d := r.Variant().Deployment; r.Object.Set == nil && d.Pinned != "" && r.Cause == removal.Dropped {
		return verb + " (once that moves on from " + object.Quote(d.Pinned) + ")"
	}
	return verb + variantOf(r)
}

// variantOf says under which values the removal shows, unless that is the defaults or a deployment.
func variantOf(r *removal.Removal) string {
	if v := r.Variant(); v.Deployment == nil && v.Size() > 0 {
		return " " + v.Describe()
	}
	return ""
}

func nameOf(carrier *object.Object) string { return carrier.Kind + " " + object.Quote(carrier.Name) }

// Names lists some objects in a message.
func Names(objects []*object.Object) string {
	var names []string
	for _, o := range objects {
		names = append(names, o.Describe())
	}
	return object.List(names)
}
