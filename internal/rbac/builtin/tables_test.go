//go:build real

package builtin

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/rbacbot/rbacbot/internal/rbac/kubetest"
)

var update = flag.Bool("update", false, "write the tables from what the API server says")

func TestTablesAreCurrent(t *testing.T) {
	server := kubetest.Start(t)
	var release version.Info
	server.Get("/version", &release)
	heading := fmt.Sprintf("# Generated from Kubernetes %s.%s by `go generate`. DO NOT EDIT.\n", release.Major, release.Minor)

	for _, table := range []struct {
		file, embedded string
		rows           []string
	}{
		{"roles.jsonl", rolesTable, roleRows(t, server)},
		{"resources.tsv", resourcesTable, resourceRows(server)},
	} {
		slices.Sort(table.rows)
		served := heading + strings.Join(slices.Compact(table.rows), "\n") + "\n"
		if *update {
			if err := os.WriteFile(table.file, []byte(served), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if diff := cmp.Diff(table.embedded, served); diff != "" {
			t.Errorf("%s is stale; run `go generate ./internal/rbac/builtin`:\n%s", table.file, diff)
		}
	}
}

func roleRows(t *testing.T, server *kubetest.Server) (lines []string) {
	for _, resource := range []string{"/clusterroles", "/roles"} {
		var list rbacv1.ClusterRoleList // a Role has a subset of the fields
		server.Get(kubetest.RBAC+resource, &list)
		for _, role := range list.Items {
			line, err := json.Marshal(roleRow{role.Namespace, role.Name, role.Labels, role.AggregationRule, role.Rules})
			if err != nil {
				t.Fatal(err)
			}
			lines = append(lines, string(line))
		}
	}
	return lines
}

func resourceRows(server *kubetest.Server) (lines []string) {
	var groups metav1.APIGroupList
	server.Get("/apis", &groups)
	paths := map[string]string{"/api/v1": `""`}
	for _, group := range groups.Groups {
		for _, v := range group.Versions {
			paths["/apis/"+v.GroupVersion] = group.Name
		}
	}
	for path, group := range paths {
		var list metav1.APIResourceList
		server.Get(path, &list)
		for _, r := range list.APIResources {
			scope := "Cluster"
			if r.Namespaced {
				scope = "Namespaced"
			}
			cells := []string{group, r.Name, r.Kind, scope, strings.Join(slices.Sorted(slices.Values(r.Verbs)), ",")}
			lines = append(lines, strings.Join(append(cells, r.ShortNames...), "\t"))
		}
	}
	return lines
}
