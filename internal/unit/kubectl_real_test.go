//go:build real

package unit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

func TestFilesHoldWhatKubectlReads(t *testing.T) {
	const version = "rbac.authorization.k8s.io/v1"
	role := func(name string) string {
		return "apiVersion: " + version + "\nkind: Role\nmetadata: {name: " + name + "}\n"
	}
	json := func(name string) string {
		return fmt.Sprintf(`{"apiVersion": "rbac.authorization.k8s.io\/v1", "kind": "Role", "metadata": {"name": %q, "annotations": {"a": "\ud83d\ude80"}}}`, name)
	}
	wide, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(role("a") + "---\n" + role("b"))
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"a stream of JSON":      json("a") + json("b") + "\r\n\r\n  " + json("c"),
		"JSON, then YAML":       json("a") + "\n---\n" + role("b"),
		"JSON behind a BOM":     "\ufeff" + json("a") + "\n" + json("b"),
		"flow style":            "{apiVersion: " + version + ", kind: Role, metadata: {name: a}}\n---\n" + role("b"),
		"a typed list":          "apiVersion: " + version + "\nkind: RoleList\nitems:\n- metadata: {name: a}\n",
		"items of any kind":     "apiVersion: example.com/v1\nkind: Bundle\nitems:\n- {apiVersion: " + version + ", kind: Role, metadata: {name: a}}\n",
		"UTF-16":                wide,
		"the end of a document": role("a") + "...\n" + role("b") + "...\n---\n" + role("c"),
		"lone CRs":              strings.ReplaceAll(role("a")+"---\n"+role("b"), "\n", "\r"),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "file"), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
			want := strings.Fields(corpus.Run(t, dir, "kubectl", "label", "--local", "-f", "file", "a=b", "-o", "name"))
			var got []string
			for _, document := range unit.Documents("file", []byte(text)) {
				objects, err := object.Decode("file", document, "default")
				if err != nil {
					t.Fatal(err)
				}
				for _, o := range objects {
					got = append(got, strings.ToLower(o.Kind)+"."+o.Group()+"/"+o.Name)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("read %q, and kubectl %q", got, want)
			}
		})
	}
}
