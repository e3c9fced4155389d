package rbac_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
)

// world makes random objects and requests from few enough words that they often meet.
// Worlds of different seeds share no role, label, user or group.
type world struct {
	*rand.Rand
	prefix string
	cyclic bool // aggregation may go round; an aggregating role then has no rules, as their fate would be a race
}

// manifest has the fields of roles and of bindings.
type manifest struct {
	metav1.TypeMeta
	Metadata        metav1.ObjectMeta       `json:"metadata"`
	Rules           []rbacv1.PolicyRule     `json:"rules,omitempty"`
	AggregationRule *rbacv1.AggregationRule `json:"aggregationRule,omitempty"`
	RoleRef         rbacv1.RoleRef          `json:"roleRef,omitzero"`
	Subjects        []rbacv1.Subject        `json:"subjects,omitempty"`
}

func newWorld(seed uint64) *world {
	return &world{Rand: rand.New(rand.NewPCG(seed, 0)), prefix: fmt.Sprintf("w%d-", seed), cyclic: seed%2 == 0}
}

func (w *world) one(words ...string) string { return words[w.IntN(len(words))] }

func (w *world) some(words ...string) (chosen []string) {
	for range 1 + w.IntN(3) {
		chosen = append(chosen, w.one(words...))
	}
	return chosen
}

func (w *world) name(stem string, n int) string { return fmt.Sprint(w.prefix, stem, w.IntN(n)) }

func (w *world) rule(kind string) rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{Verbs: w.some("get", "get", "list", "create", "delete", "GET", "*")}
	if kind == object.ClusterRole && w.IntN(5) == 0 {
		rule.NonResourceURLs = w.some("/a", "/a*", "/a/*", "/a/b", "/*/b", "/a**", "*")
		return rule
	}
	rule.APIGroups = w.some("", "", "apps", "acme.io", "*")
	rule.Resources = w.some("pods", "pods", "pods/exec", "pods/*", "*/exec", "*/*", "secrets", "deployments", "widgets", "*")
	if w.IntN(3) == 0 {
		rule.ResourceNames = w.some("a", "b", "*", "")
	}
	return rule
}

const clusterRoles = 7

func (w *world) role(kind string, i int) manifest {
	m := manifest{Metadata: metav1.ObjectMeta{Name: fmt.Sprint(w.prefix, "r", i)}}
	m.Kind, m.Metadata.Labels = kind, map[string]string{w.prefix + "rank": fmt.Sprint(i), w.prefix + "tier": w.one("x", "y")}
	if kind == object.Role {
		m.Metadata.Namespace = w.name("ns", 2)
	} else if i > 0 && w.IntN(3) == 0 {
		m.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{w.selector(i), w.selector(i)}[:1+w.IntN(2)]}
	}
	if m.AggregationRule == nil || !w.cyclic {
		for range w.IntN(4) {
			m.Rules = append(m.Rules, w.rule(kind))
		}
	}
	if kind == object.ClusterRole && m.AggregationRule == nil && w.IntN(12) == 0 {
		m.Metadata.Labels["rbac.authorization.k8s.io/aggregate-to-"+w.one("view", "edit", "admin")] = "true"
	}
	return m
}

func (w *world) selector(below int) metav1.LabelSelector {
	if w.cyclic {
		below = clusterRoles
	}
	s := metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: w.prefix + "rank", Operator: metav1.LabelSelectorOpIn, Values: []string{fmt.Sprint(w.IntN(below)), fmt.Sprint(w.IntN(below))}},
	}}
	switch w.IntN(8) {
	case 0:
		s.MatchLabels = map[string]string{w.prefix + "tier": "x"}
	case 1:
		s.MatchExpressions = append(s.MatchExpressions, metav1.LabelSelectorRequirement{Key: w.prefix + "tier", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"x"}})
	case 2:
		s = metav1.LabelSelector{MatchLabels: map[string]string{"rbac.authorization.k8s.io/aggregate-to-view": "true"}}
	}
	return s
}

func (w *world) user() string {
	return w.one(w.name("u", 3), "system:serviceaccount:"+w.name("ns", 2)+":"+w.name("sa", 2))
}

func (w *world) binding(i int) manifest {
	m := manifest{Metadata: metav1.ObjectMeta{Name: fmt.Sprint(w.prefix, "b", i)}}
	m.Kind, m.RoleRef = object.ClusterRoleBinding, rbacv1.RoleRef{Kind: object.ClusterRole, Name: w.name("r", clusterRoles+1)}
	if w.IntN(10) == 0 {
		m.RoleRef.Name = w.one("view", "edit", "admin", "cluster-admin", "system:node")
	}
	if w.IntN(2) == 0 {
		m.Kind, m.Metadata.Namespace = object.RoleBinding, w.name("ns", 2)
		if w.IntN(2) == 0 {
			m.RoleRef = rbacv1.RoleRef{Kind: object.Role, Name: w.name("r", 4)}
		}
	}
	for range 1 + w.IntN(2) {
		account := rbacv1.Subject{Kind: object.ServiceAccount, Name: w.name("sa", 2), Namespace: w.name("ns", 2)}
		if m.Kind == object.RoleBinding && w.IntN(2) == 0 {
			account.Namespace = ""
		}
		m.Subjects = append(m.Subjects, []rbacv1.Subject{
			account, account,
			{Kind: rbacv1.UserKind, Name: w.one(w.user(), w.user(), "*"), Namespace: w.one("", "ignored")},
			{Kind: rbacv1.GroupKind, Name: w.one(w.name("g", 2), "system:serviceaccounts:"+w.name("ns", 2))},
		}[w.IntN(4)])
	}
	return m
}

func (w *world) manifests() (all []manifest) {
	for i := range clusterRoles {
		all = append(all, w.role(object.ClusterRole, i))
	}
	for i := range 4 {
		all = append(all, w.role(object.Role, i))
	}
	for i := range 20 {
		all = append(all, w.binding(i))
	}
	return all
}

func (w *world) request() rbac.Request {
	r := rbac.Request{User: w.user(), Namespace: w.one("", w.name("ns", 2), w.name("ns", 3))}
	if w.IntN(3) == 0 {
		r.Groups = []string{w.name("g", 2)}
	}
	r.Verb = w.one("get", "get", "list", "create", "delete", "patch")
	if w.IntN(6) == 0 {
		r.Namespace, r.NonResourceURL = "", w.one("/a", "/ab", "/a/", "/a/b", "/x/b", "/c")
		return r
	}
	r.APIGroup, r.ResourceName = w.one("", "", "apps", "acme.io"), w.one("", "", "a", "c")
	r.Resource = w.one("pods", "pods", "pods/exec", "pods/log", "secrets", "deployments", "widgets", "widgets/exec")
	return r
}

func decode(t *testing.T, manifests ...manifest) (objects []*object.Object) {
	for _, m := range manifests {
		if m.APIVersion == "" {
			m.APIVersion = rbacv1.SchemeGroupVersion.String()
		}
		text, err := json.Marshal(m)
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, decodeText(t, m.Metadata.Name, string(text)))
	}
	return objects
}

func decodeText(t *testing.T, file, text string) *object.Object {
	objects, err := object.Decode(file, object.PlainLines(file, text), "default")
	if err != nil || len(objects) != 1 {
		t.Fatalf("%s: %v", text, err)
	}
	return objects[0]
}

// Whatever request the two sides answer differently is explained by a change, and no change is made up.
func TestChangesExplainEveryDifferentAnswer(t *testing.T) {
	seeds, differing := sampled.Count(60), 0
	for seed := range uint64(seeds) {
		w := newWorld(seed)
		before, other := w.manifests(), w.manifests()
		after := slices.Clone(before)
		for range 3 {
			i := w.IntN(len(after))
			after[i] = other[i]
		}
		base, head := decode(t, before...), decode(t, after...)
		changes := rbac.Compare([]*object.Render{{Objects: base}}, []*object.Render{{Objects: head}}, nil).Changes(".")
		with := map[report.Direction]*rbac.Policy{report.Gained: rbac.NewPolicy(head), report.Lost: rbac.NewPolicy(base)}
		opposite := map[report.Direction]report.Direction{report.Gained: report.Lost, report.Lost: report.Gained}
		for range 300 {
			r := w.request()
			for direction, policy := range with {
				if isUsual(r) && policy.Allows(r) && !with[opposite[direction]].Allows(r) {
					differing++
					if !slices.ContainsFunc(changes, func(c report.Change) bool { return c.Direction == direction && explains(c, r) }) {
						t.Fatalf("seed %d: no change explains that %+v is %s", seed, r, direction)
					}
				}
			}
		}
		for _, c := range changes {
			for _, s := range c.Subjects {
				if !c.Unknown && !s.Collects() && (!with[c.Direction].Access(s).Covers(c.Permission) || with[opposite[c.Direction]].Access(s).Covers(c.Permission)) {
					t.Fatalf("seed %d: %v has not %s %v", seed, s, c.Direction, c.Permission)
				}
			}
		}
	}
	if differing < 5*seeds {
		t.Errorf("only %d answers differed", differing)
	}
}

// isUsual reports whether the request has a name exactly if clients give one.
func isUsual(r rbac.Request) bool {
	nameless := (r.Verb == "list" || r.Verb == "create") && !strings.Contains(r.Resource, "/")
	return r.NonResourceURL != "" || nameless == (r.ResourceName == "")
}

func explains(c report.Change, r rbac.Request) bool {
	user := rbac.User(r.User)
	holders := []object.ID{user, rbac.Group("system:serviceaccounts:" + user.Namespace)}
	for _, group := range r.Groups {
		holders = append(holders, rbac.Group(group))
	}
	return c.Effective && rbac.Covers(c.Permission, r.Permission) && slices.ContainsFunc(c.Subjects, func(s report.Subject) bool {
		return slices.Contains(holders, s.ID) && (s.Scope == rbac.All || s.Scope == r.Namespace)
	})
}
