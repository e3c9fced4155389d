//go:build real

package rbac_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rbac/kubetest"
)

func TestAgainstTheAPIServer(t *testing.T) {
	server := kubetest.Start(t)
	testRefusals(t, server)
	testAnswers(t, server)
}

func collection(o *object.Object) string {
	root := kubetest.RBAC
	if o.Kind == object.ServiceAccount {
		root = "/api/v1"
	}
	if o.Namespace != "" {
		root += "/namespaces/" + o.Namespace
	}
	return root + "/" + strings.ToLower(o.Kind) + "s"
}

func testAnswers(t *testing.T, server *kubetest.Server) {
	const worlds, requests = 30, 400
	var objects []*object.Object
	var questions []rbac.Request
	for seed := range uint64(worlds) {
		w := newWorld(seed)
		for i := range 2 {
			server.Create("/api/v1/namespaces", json.RawMessage(fmt.Sprintf(`{"metadata": {"name": "%sns%d"}}`, w.prefix, i)), new(any))
		}
		objects = append(objects, decode(t, w.manifests()...)...)
		for range requests {
			questions = append(questions, w.request())
		}
	}
	for _, group := range []string{rbac.Authenticated, rbac.ServiceAccounts} {
		role := manifest{Rules: []rbacv1.PolicyRule{{APIGroups: []string{"acme.io"}, Resources: []string{"widgets"}, Verbs: []string{"patch"}}}}
		if group == rbac.Authenticated {
			role.Rules[0].Verbs[0] = "delete"
		}
		binding := manifest{RoleRef: rbacv1.RoleRef{Kind: object.ClusterRole, Name: "for-" + group}, Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: group}}}
		role.Kind, role.Metadata.Name, binding.Kind, binding.Metadata.Name = object.ClusterRole, "for-"+group, object.ClusterRoleBinding, "for-"+group
		objects = append(objects, decode(t, role, binding)...)
	}
	for _, o := range objects {
		server.Create(collection(o), json.RawMessage(o.JSON), new(any))
	}
	server.Settle()

	policy, allowed, wrong := rbac.NewPolicy(objects), 0, 0
	for _, r := range questions {
		status := ask(server, r)
		if status.Allowed {
			allowed++
		}
		if policy.Allows(r) != status.Allowed {
			t.Errorf("%+v: the server says %v %s", r, status.Allowed, status.Reason)
			if wrong++; wrong == 10 {
				t.FailNow()
			}
		}
	}
	t.Logf("%d objects, %d questions, %d allowed", len(objects), len(questions), allowed)
	if allowed < len(questions)/5 || allowed > len(questions)*4/5 {
		t.Error("the answers are too one-sided to prove much")
	}
}

// ask adds the groups that authentication would, which a review has to spell out.
func ask(server *kubetest.Server, r rbac.Request) authorizationv1.SubjectAccessReviewStatus {
	review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: r.User, Groups: append([]string{"system:authenticated"}, r.Groups...)}}
	if parts := strings.Split(r.User, ":"); len(parts) == 4 {
		review.Spec.Groups = append(review.Spec.Groups, "system:serviceaccounts", "system:serviceaccounts:"+parts[2])
	}
	if r.NonResourceURL != "" {
		review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Path: r.NonResourceURL, Verb: r.Verb}
	} else {
		resource, subresource, _ := strings.Cut(r.Resource, "/")
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: r.Namespace, Verb: r.Verb, Group: r.APIGroup, Resource: resource, Subresource: subresource, Name: r.ResourceName,
		}
	}
	server.Create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review, &review)
	return review.Status
}

func testRefusals(t *testing.T, server *kubetest.Server) {
	const objects = 3000
	w, refused := newWorld(1000), 0
	for range objects {
		o := decodeText(t, "object.yaml", w.doubtfulObject())
		status, answer := server.Send(http.MethodPost, collection(o)+"?dryRun=All", o.JSON)
		if status != http.StatusCreated {
			refused++
		}
		if refusals := rbac.Refusals(o); (status != http.StatusCreated) != (len(refusals) > 0) {
			t.Fatalf("%s\nthe server says %d %s\nwe say %v", o.JSON, status, answer, refusals)
		}
	}
	t.Logf("%d objects, %d refused", objects, refused)
	if refused < objects/5 || refused > objects*4/5 {
		t.Error("the answers are too one-sided to prove much")
	}
}

// field writes a key with its usual value or, now and then, with an odd one or not at all.
func (w *world) field(key, usual string, odd ...string) string {
	if w.IntN(9) == 0 {
		usual = w.one(append(odd, "", "null")...)
	}
	if usual == "" {
		return ""
	}
	return key + ": " + usual + ", "
}

// doubtfulObject writes an object of which any field may be odd, and which may or may not be valid for it.
func (w *world) doubtfulObject() string {
	kind := w.one(object.Role, object.ClusterRole, object.RoleBinding, object.ClusterRoleBinding, object.ServiceAccount)
	names := []string{`""`, `"."`, `".."`, "a/b", "a%b", `"A b:c"`, "-a", strings.Repeat("a", 300), "7"}
	text := "{kind: " + kind + ", metadata: {" + w.field("name", "a", names...) + w.field("generateName", "", "a-") +
		w.field("labels", "", "{a: true}", "{a: 1}", `{a: "x y"}`, `{"a b": c}`, "{a.io/b: c}", "{a: null}", `{a: ""}`, "[a]", "{a: "+strings.Repeat("b", 64)+"}") +
		w.field("annotations", "", "{a: 1}", `{"a b": c}`, `{A.io/b: "x y"}`) + "}, " + w.field("unknown", "", "1")
	switch kind {
	case object.ServiceAccount:
		return text + w.field("automountServiceAccountToken", "false", `"true"`) + "apiVersion: v1}"
	case object.Role, object.ClusterRole:
		text += w.field("rules", "["+w.doubtfulRule()+"]", "[]", "[null]", "[{}]", "[a]", "{}", "[{nonResourceURLs: [/a], verbs: [get]}]",
			"[{nonResourceURLs: [/a], resourceNames: [a], verbs: [get]}]")
		text += w.field("aggregationRule", "", "{}", "{clusterRoleSelectors: []}", "{clusterRoleSelectors: [{}]}", `{clusterRoleSelectors: [{matchLabels: {a: "x y"}}]}`,
			"{clusterRoleSelectors: [{matchExpressions: [{key: a, operator: "+w.one("In", "Exists", "Near")+", values: "+w.one("[]", "[b]")+"}]}]}")
	default:
		groups := []string{`""`, rbacv1.GroupName, "rbac.authorization.k8s.io/v1", "v1"}
		text += w.field("roleRef", "{"+w.field("kind", "ClusterRole", "Role", "role")+w.field("name", "a", names...)+w.field("apiGroup", "", groups...)+"}", "a")
		text += w.field("subjects", "[{"+w.field("kind", w.one("ServiceAccount", "User", "Group"), "user", "Pod")+w.field("name", "a", names...)+
			w.field("namespace", "a", `""`, `"Bad NS"`)+w.field("apiGroup", "", groups...)+"}]", "[]", "[null]", "{}")
	}
	return text + "apiVersion: " + w.one(append(strings.Fields(strings.Repeat("rbac.authorization.k8s.io/v1 ", 30)), "rbac.authorization.k8s.io/v1beta1")...) + "}"
}

func (w *world) doubtfulRule() string {
	return "{" + w.field("apiGroups", `[""]`, "[]", "[null]", "[apps/v1]", "apps") + w.field("resources", "[pods]", "[]", `["pods/*"]`, "[1]", `[""]`) +
		w.field("verbs", "[get]", "[]", "[GET]", "get", "[null]", "[[get]]") + w.field("resourceNames", "", "[]", `[""]`, "[a]", "a") +
		w.field("resourceName", "", "[a]") + w.field("nonResourceURLs", "", "[]", "[/a]") + "}"
}
