// Package v1 has the controller's own kind.
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var GroupVersion = schema.GroupVersion{Group: "orchard.example.com", Version: "v1"}

type Tree struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

type TreeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Tree `json:"items"`
}

func (t *Tree) DeepCopyObject() runtime.Object {
	return &Tree{t.TypeMeta, *t.ObjectMeta.DeepCopy()}
}

func (l *TreeList) DeepCopyObject() runtime.Object {
	copied := &TreeList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for _, t := range l.Items {
		copied.Items = append(copied.Items, *t.DeepCopyObject().(*Tree))
	}
	return copied
}
