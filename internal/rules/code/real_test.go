//go:build real

package code_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rbacbot/rbacbot/internal/rbac/kubetest"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

// The controller in testdata works with exactly what `needs` lists, and is refused without any one of those permissions.
func TestNeedsAgainstAPIServer(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/controller")); err != nil {
		t.Fatal(err)
	}
	found, err := review.Needs(t.Context(), review.Options{Dir: dir})
	if err != nil || len(found.Programs) != 1 || len(found.Programs[0].Unresolved) > 0 || len(found.Programs[0].Needs) < 30 {
		t.Fatalf("got %+v, %v", found, err)
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", "controller")
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	server := kubetest.Start(t, "--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
	definition, err := os.ReadFile(filepath.Join(dir, "crd/tree.json"))
	if err != nil {
		t.Fatal(err)
	}
	server.Create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json.RawMessage(definition), new(any))
	server.Await("trees are served", func() bool {
		status, _ := server.Send(http.MethodGet, "/apis/orchard.example.com/v1/trees", nil)
		return status == http.StatusOK
	})

	listed := found.Programs[0].Needs
	if output, err := runWith(t, server, dir, "all", listed); err != nil {
		t.Fatalf("with all that is listed: %v\n%s", err, output)
	}
	for i, use := range listed {
		output, _ := runWith(t, server, dir, fmt.Sprint("without-", i), slices.Delete(slices.Clone(listed), i, i+1))
		if !strings.Contains(output, "forbidden:") {
			t.Errorf("without %s on %s, nothing was refused:\n%s", use.Verb, use.Target(), output)
		}
		t.Logf("without %s on %s: %s", use.Verb, use.Target(), strings.TrimSpace(output))
	}
}

// runWith runs the controller in a namespace of its own, as an account that has just some permissions there.
func runWith(t *testing.T, server *kubetest.Server, dir, namespace string, permissions []report.Use) (string, error) {
	name, within := metav1.ObjectMeta{Name: "controller"}, "/namespaces/"+namespace
	server.Create("/api/v1/namespaces", metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, new(any))
	server.Create("/api/v1"+within+"/serviceaccounts", metav1.PartialObjectMetadata{ObjectMeta: name}, new(any))
	server.Create("/apis/orchard.example.com/v1"+within+"/trees", json.RawMessage(`{"apiVersion": "orchard.example.com/v1", "kind": "Tree", "metadata": {"name": "oak"}}`), new(any))
	role := rbacv1.Role{ObjectMeta: name}
	for _, p := range permissions {
		role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{p.APIGroup}, Resources: []string{p.Resource}, Verbs: []string{p.Verb}})
	}
	server.Create(kubetest.RBAC+within+"/roles", role, new(any))
	server.Create(kubetest.RBAC+within+"/rolebindings", rbacv1.RoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: name.Name}},
	}, new(any))
	server.Await("the role is in force", func() bool {
		asked := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + namespace + ":" + name.Name,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Group: permissions[0].APIGroup, Resource: permissions[0].Resource, Verb: permissions[0].Verb},
		}}
		server.Create("/apis/authorization.k8s.io/v1/subjectaccessreviews", asked, &asked)
		return asked.Status.Allowed
	})

	var token authenticationv1.TokenRequest
	server.Create("/api/v1"+within+"/serviceaccounts/controller/token", token, &token)
	admin, err := os.ReadFile(server.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := os.WriteFile(kubeconfig, regexp.MustCompile(`"token": ".*?"`).ReplaceAllLiteral(admin, fmt.Appendf(nil, `"token": %q`, token.Status.Token)), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	run := exec.CommandContext(ctx, filepath.Join(dir, "controller"), namespace)
	// A new client-go fills its caches by a watch alone, where the server lets it. Older ones, and older servers, take `list` too.
	run.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "KUBE_FEATURE_WatchListClient=false")
	output, err := run.CombinedOutput()
	return string(output), err
}
