// Package symbolic walks a template with symbols in place of values, to learn
// which values it reads and on which conditions each branch depends.
//
// All that it finds is a proposal. What a template renders is always asked of Helm.
package symbolic

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Op is the form of an expression.
type Op int

// The forms.
const (
	Literal Op = iota // Value
	Fixed             // Value, which no Helm value changes; with a Name, that field of .Release, which a variant may
	Ref               // the Helm value at Path
	List              // Args
	Dict              // fields
	If                // Args[1] if the formula Args[0] holds, else Args[2]
	And               // formulas in Args
	Or
	Not
	Call // the function Name on Args
)

// Element stands, in a path, for an element of the list or map before it.
const Element = "\x00element"

// The names of calls that are no template function.
const (
	unknown     = "?"
	present     = "?present"     // whether the value in Args[0] has a key at all
	ServesAPI   = "?servesAPI"   // .Capabilities.APIVersions.Has Args[0]
	KubeVersion = "?kubeVersion" // the field Args[0] of .Capabilities.KubeVersion
)

// The fields of .Release that a variant can change.
const (
	ReleaseNamespace = "?Namespace"
	isUpgrade        = "?IsUpgrade"
	isInstall        = "?IsInstall"
	revision         = "?Revision"
)

// Expr is what a template computes, in terms of the chart's values.
type Expr struct {
	Op    Op
	Value any
	Path  []string
	Name  string
	Args  []*Expr
	Hash  uint64 // equal for equal expressions, within one process

	fields map[string]*Expr // changed in place by `set`
	depth  int              // how many conditions stood around a Dict when it was made
}

// The constant formulas.
var (
	True  = literal(true)
	False = literal(false)
)

var (
	seed  = maphash.MakeSeed()
	null  = literal(nil)
	blank = literal("")
)

func build(e Expr) *Expr {
	e.Hash = maphash.String(seed, e.Name) + uint64(e.Op)
	mix := func(h uint64) { e.Hash = maphash.Comparable(seed, [2]uint64{e.Hash, h}) }
	if text, isString := e.Value.(string); isString {
		mix(maphash.String(seed, text))
	} else if e.Value != nil {
		mix(^maphash.String(seed, fmt.Sprint(e.Value)))
	}
	for _, key := range e.Path {
		mix(maphash.String(seed, key))
	}
	for _, arg := range e.Args {
		mix(arg.Hash)
	}
	return &e
}

func literal(value any) *Expr { return build(Expr{Op: Literal, Value: value}) }
func fixed(value any) *Expr   { return build(Expr{Op: Fixed, Value: value}) }

func releaseField(name string, usual any) *Expr {
	return build(Expr{Op: Fixed, Name: name, Value: usual})
}

// Value refers to the Helm value at a path.
func Value(path ...string) *Expr { return build(Expr{Op: Ref, Path: path}) }

func call(name string, args ...*Expr) *Expr { return build(Expr{Op: Call, Name: name, Args: args}) }
func list(items ...*Expr) *Expr             { return build(Expr{Op: List, Args: items}) }

func dict(fields map[string]*Expr, depth int) *Expr {
	e := &Expr{Op: Dict, fields: fields, depth: depth}
	e.Hash = maphash.Comparable(seed, e)
	return e
}

// choose returns a where the formula holds, and b elsewhere.
func choose(formula, a, b *Expr) *Expr {
	switch {
	case formula == True || a.Hash == b.Hash:
		return a
	case formula == False:
		return b
	}
	return build(Expr{Op: If, Args: []*Expr{formula, a, b}})
}

// concat joins printed parts.
func concat(parts []*Expr) *Expr {
	parts = slices.DeleteFunc(parts, func(e *Expr) bool { return e.Hash == blank.Hash })
	switch {
	case len(parts) == 0:
		return blank
	case len(parts) == 1:
		return parts[0]
	}
	return apply("concatenate", parts...)
}

// text returns the string that an expression always is.
func (e *Expr) text() (string, bool) {
	text, isString := e.Value.(string)
	return text, isString
}

// Visit calls visit once for each distinct expression in e, e first. It descends while visit returns true.
func (e *Expr) Visit(visit func(*Expr) bool) { e.visit(visit, map[uint64]bool{}) }

func (e *Expr) visit(visit func(*Expr) bool, seen map[uint64]bool) {
	if seen[e.Hash] {
		return
	}
	seen[e.Hash] = true
	if !visit(e) {
		return
	}
	for _, arg := range e.Args {
		arg.visit(visit, seen)
	}
	for _, key := range object.SortedKeys(e.fields) {
		e.fields[key].visit(visit, seen)
	}
}

// PathKey joins a path into a map key.
func PathKey(path []string) string { return strings.Join(path, "\x01") }

// Concrete returns the part of a path before its first Element.
func Concrete(path []string) []string {
	if i := slices.Index(path, Element); i >= 0 {
		return path[:i]
	}
	return path
}
