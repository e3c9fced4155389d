package gocode

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// value is one thing that an expression may be. A pointer is what it points to, and a slice or map is its elements.
type value struct {
	sort   sort
	text   string       // of a constant
	named  *types.Named // of an instance
	fn     *function    // of a closure
	parts  *parts       // of an instance of a library's type
	target Target       // of a typed client, a group-version or an apply configuration
	who    identity     // of a configuration or a client
	reads  reading      // of a client

	made  token.Pos // of an instance: where its type shows
	param *function // set if it came through a parameter of this function, from any of its callers
	loose bool      // it is one of several, of which some may never come here
}

type sort uint8

const (
	unknown sort = iota // from a library, or computed
	unset               // nothing that the program's own code gives
	unused              // only what code gives that does not run in this program
	constant
	instance
	closure
	groupVersion // also with a kind or a resource
	applyConfiguration

	// The rest are handles: what a library gives out to reach a cluster.
	configuration
	manager
	builder
	objectClient // controller-runtime's, also that of a subresource
	objectCache
	clientset // at any step from the whole set to the client of one resource
	informers // likewise
	dynamicClient
	restRequest
	coreRecorder
	eventsRecorder
)

func (v value) isHandle() bool { return v.sort >= configuration }

// identity says with whose credentials a handle was made.
type identity uint8

const (
	own        identity = iota // the pod's
	kubeconfig                 // those of a file, and the pod's if none is given
	assumed                    // nothing is seen to give it any
	untraced                   // a library made it
	idle                       // it is never made in this program
	foreign                    // those of another cluster or user
)

// identity returns that of a handle which is, or is made from, the value.
func (v value) identity() identity {
	switch {
	case v.isHandle():
		return v.who
	case v.sort == unset:
		return assumed
	case v.sort == unused:
		return idle
	}
	return untraced
}

// reading says where a client's Get and List look.
type reading uint8

const (
	eitherWay reading = iota
	fromCache
	fromServer
)

// parts tells where the members of a library's value are set: in its literal, and through the variables that held it.
type parts struct {
	literal *ast.CompositeLit
	in      *function
	holder  types.Object
	env     *frame
	earlier *parts
}

type values []value

// maxValues bounds what one expression may be.
const maxValues = 300

func (vs values) add(more ...value) values {
	for _, v := range more {
		if len(vs) >= maxValues {
			v = value{}
		}
		if !slices.Contains(vs, v) {
			vs = append(vs, v)
		}
	}
	return vs
}

func (vs values) each(change func(*value)) (changed values) {
	for _, v := range vs {
		change(&v)
		changed = changed.add(v)
	}
	return changed
}

func (vs values) only(s sort) values {
	return slices.DeleteFunc(slices.Clone(vs), func(v value) bool { return v.sort != s })
}

// merged marks values as loose if they are not all alike: they met in a place that does not keep them apart.
func (vs values) merged() values {
	for _, v := range vs {
		if v.named != vs[0].named || v.text != vs[0].text || v.target != vs[0].target {
			return vs.each(func(v *value) { v.loose = v.loose || v.sort != closure })
		}
	}
	return vs
}

var anything = values{{}}

// frame binds a function's parameters to the arguments of one call.
type frame struct {
	fn    *function
	call  *call
	next  *frame
	depth int

	// isCaller is set if the call was added on the way up from the function. Later frames may then bind what its arguments name.
	isCaller bool
}

func (f *frame) find(fn *function) *frame {
	for f != nil && f.fn != fn {
		f = f.next
	}
	return f
}

// interned returns the one address of a comparable thing, so that values which point to it compare equal.
func interned[T comparable](known map[T]*T, thing T) *T {
	if known[thing] == nil {
		known[thing] = &thing
	}
	return known[thing]
}
