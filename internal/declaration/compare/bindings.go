package compare

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// AutomountKey is the same in a ServiceAccount and in rbac.yaml.
const AutomountKey = "automountServiceAccountToken"

// Mounts reports whether the pods of a rendered account get its token, as they do if it does not say.
func Mounts(account *object.Object) bool { return account.Automount == nil || *account.Automount }

// Subjects returns the subjects of a binding in order. A ServiceAccount with no namespace has the binding's.
func Subjects(binding *object.Object) []object.ID {
	ids := make([]object.ID, len(binding.Subjects))
	for i, s := range binding.Subjects {
		if ids[i] = (object.ID{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}); s.Kind == object.ServiceAccount && s.Namespace == "" {
			ids[i].Namespace = binding.Namespace
		}
	}
	return ids
}

// SubjectsApart returns the subjects that only the first binding has, and those that only the second has.
func SubjectsApart(a, b *object.Object) (onlyA, onlyB []object.ID) {
	without := func(ids, others []object.ID) []object.ID {
		slices.SortFunc(ids, object.ID.Compare)
		return slices.DeleteFunc(slices.Compact(ids), func(id object.ID) bool { return slices.Contains(others, id) })
	}
	return without(Subjects(a), Subjects(b)), without(Subjects(b), Subjects(a))
}

func sameSubjects(a, b *object.Object) bool {
	onlyA, onlyB := SubjectsApart(a, b)
	return len(onlyA)+len(onlyB) == 0
}

// ReviseSubjects edits the list that holds a binding's subjects. New ones take the place of those that go.
// A template names the apiGroup of a User or a Group; rbac.yaml does not.
func ReviseSubjects(e *yamledit.Editor, list yamlfile.Path, binding *object.Object, remove, add []object.ID, withGroup bool) {
	type subject struct {
		APIGroup  string `yaml:"apiGroup,omitempty"`
		Kind      string `yaml:"kind"`
		Name      string `yaml:"name"`
		Namespace string `yaml:"namespace,omitempty"`
	}
	have := Subjects(binding)
	position := len(have)
	if first := slices.IndexFunc(have, func(id object.ID) bool { return slices.Contains(remove, id) }); first >= 0 {
		position = first + 1
	}
	for _, id := range slices.Backward(add) {
		s := subject{Kind: id.Kind, Name: id.Name, Namespace: id.Namespace}
		if withGroup && id.Kind != object.ServiceAccount {
			s.APIGroup = rbacv1.GroupName
		}
		e.Insert(list, position, s)
	}
	for i, id := range slices.Backward(have) {
		if i >= position {
			i += len(add)
		}
		if slices.Contains(remove, id) {
			e.Remove(list.To(i))
		}
	}
}
