// Package bounds is the declaration of a chart or a kustomization: who may do what, where, and under which values.
// It reads and edits the file, and words what renders in the file's terms.
package bounds

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// APIVersion is the version of the format.
const APIVersion = "rbacbot/v1"

// File is rbac-bounds.yaml.
type File struct {
	APIVersion string            `yaml:"apiVersion"`
	Accounts   map[string]Holder `yaml:"accounts,omitempty"`
	Others     map[string]Holder `yaml:"others,omitempty"`
	Users      Roles             `yaml:"users,omitempty"`
	Withheld   map[string]string `yaml:"noUserAccess,omitempty"` // the reason, by resource
}

// Roles is what users get, by the role that they have.
type Roles map[string][]Entry

// MarshalYAML writes the built-in roles first, the weakest leading.
func (r Roles) MarshalYAML() (any, error) {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range object.AppendNew(slices.Clone(ladder), object.SortedKeys(r)...) {
		if r[key] != nil {
			n.Content = append(n.Content, encode(key), encode(r[key]))
		}
	}
	return n, nil
}

// Holder is what an account or another subject may do.
type Holder struct {
	Why          string             `yaml:"why,omitempty"`
	AlsoUsedBy   Words              `yaml:"alsoUsedBy,omitempty,flow"`
	Cluster      []Entry            `yaml:"cluster,omitempty"`
	OwnNamespace []Entry            `yaml:"ownNamespace,omitempty"`
	Namespaces   map[string][]Entry `yaml:"namespaces,omitempty"`
}

// Entry grants verbs, a role or a value's rules, or it puts further entries under a condition.
type Entry struct {
	Can        Words   `yaml:"can,omitempty"`
	Resources  Words   `yaml:"resources,omitempty"`
	Names      Words   `yaml:"names,omitempty"`
	URLs       Words   `yaml:"urls,omitempty"`
	Role       string  `yaml:"role,omitempty"`
	FromValues Words   `yaml:"fromValues,omitempty"`
	When       string  `yaml:"when,omitempty"`
	Optional   bool    `yaml:"optional,omitempty"`
	Why        string  `yaml:"why,omitempty"`
	Grants     []Entry `yaml:"grants,omitempty"`
}

// MarshalYAML writes an entry that is no group on one line.
func (e Entry) MarshalYAML() (any, error) {
	type plain Entry
	n := &yaml.Node{}
	err := n.Encode(plain(e))
	if len(e.Grants) == 0 {
		n.Style = yaml.FlowStyle
	}
	if len(e.Can) == 1 {
		n.Content[1] = n.Content[1].Content[0]
	}
	return n, err
}

// Words is a list that may be written as its only item.
type Words []string

// LongForm implements yamlfile.Shorthand.
func (Words) LongForm(n *yaml.Node) *yaml.Node {
	if n.Kind != yaml.ScalarNode {
		return n
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}}
}

// The sections of the file. Who has a right is a section, a slash and a key.
const (
	Accounts = "accounts"
	Others   = "others"
	Users    = "users"
	Withheld = "noUserAccess"
)

// The words that stand for what has no fixed name.
const (
	OwnNamespace = "<own>"
	computedName = "<computed>"
	collected    = "<aggregated>"
	unbound      = "unbound"
)

// What a right that is no permission starts with.
const (
	exists     = "exists"
	usedBy     = "alsoUsedBy "
	boundTo    = "role "
	fromValues = "fromValues "
)

func who(section, key string) string { return section + "/" + key }

// Split parts who has a right into the section and its key.
func Split(who string) (section, key string) {
	section, key, _ = strings.Cut(who, "/")
	return section, key
}

// PathOf leads to a holder.
func PathOf(who string) yamlfile.Path {
	section, key := Split(who)
	return yamlfile.Path{section, key}
}

// listPath leads to a holder's entries for one place.
func listPath(who, where string) yamlfile.Path {
	switch path := PathOf(who); {
	case path[0] == Users:
		return path
	case where == rbac.All:
		return path.To("cluster")
	case where == OwnNamespace:
		return path.To("ownNamespace")
	default:
		return path.To("namespaces", where)
	}
}

// namedBy is the word for whatever a value names.
func namedBy(value string) string { return "<" + value + ">" }

func isNamedByValue(word string) bool { return strings.HasPrefix(word, "<") && word != OwnNamespace }
