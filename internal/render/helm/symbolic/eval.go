package symbolic

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Env is a deployment in which expressions have values.
type Env struct {
	Defaults    map[string]any
	KubeVersion string
	ServesAPI   func(version string) bool
	Variant     object.Variant
}

// maxEvalSteps bounds one evaluation: expressions share parts, so they can be far larger than their template.
const maxEvalSteps = 4000

// Eval returns an expression's value, if we can tell.
func (env *Env) Eval(e *Expr) (value any, known bool) {
	steps := maxEvalSteps
	return env.eval(e, &steps)
}

// Holds tells whether a formula holds, if we can tell.
func (env *Env) Holds(formula *Expr) (holds, known bool) {
	value, known := env.Eval(formula)
	return known && IsTrue(value), known
}

// Decide works out a formula from its atoms. One that is not known leaves it open, unless another decides.
func Decide(formula *Expr, atom func(*Expr) (holds, known bool)) (holds, known bool) {
	switch formula.Op {
	case Not:
		holds, known = Decide(formula.Args[0], atom)
		return known && !holds, known
	case And, Or:
		decisive, allKnown := formula.Op == Or, true
		for _, operand := range formula.Args {
			holds, known := Decide(operand, atom)
			if known && holds == decisive {
				return decisive, true
			}
			allKnown = allKnown && known
		}
		return allKnown && !decisive, allKnown
	}
	return atom(formula)
}

func (env *Env) eval(e *Expr, steps *int) (any, bool) {
	if *steps--; *steps < 0 {
		return nil, false
	}
	switch e.Op {
	case Literal:
		return e.Value, true
	case Fixed:
		return env.fixed(e), true
	case Ref:
		value, _ := env.Get(e.Path)
		return value, true
	case And, Or, Not:
		return Decide(e, func(atom *Expr) (bool, bool) {
			value, known := env.eval(atom, steps)
			return IsTrue(value), known
		})
	case If:
		value, known := env.eval(e.Args[0], steps)
		if !known {
			return nil, false
		}
		if IsTrue(value) {
			return env.eval(e.Args[1], steps)
		}
		return env.eval(e.Args[2], steps)
	case Dict:
		fields := map[string]any{}
		for _, key := range object.SortedKeys(e.fields) {
			value, known := env.eval(e.fields[key], steps)
			if fields[key] = value; !known {
				return nil, false
			}
		}
		return fields, true
	}
	return env.evalCall(e, steps)
}

func (env *Env) evalCall(e *Expr, steps *int) (any, bool) {
	switch {
	case e.Name == unknown:
		return nil, false
	case e.Name == present && e.Args[0].Op == Ref:
		_, found := env.Get(e.Args[0].Path)
		return found, true
	}
	args := make([]any, len(e.Args))
	for i, arg := range e.Args {
		value, known := env.eval(arg, steps)
		if args[i] = value; !known {
			return nil, false
		}
	}
	switch {
	case e.Op == List:
		return args, true
	case e.Name == ServesAPI:
		version, _ := args[0].(string)
		return slices.Contains(env.Variant.APIVersions, version) || env.ServesAPI(version), true
	case e.Name == KubeVersion:
		return env.kubeVersion(args[0]), true
	}
	return compute(e.Name, args)
}

func (env *Env) fixed(e *Expr) any {
	switch v := env.Variant; {
	case e.Name == ReleaseNamespace && v.Namespace != "":
		return v.Namespace
	case e.Name == isUpgrade || e.Name == isInstall:
		return v.Upgrade == (e.Name == isUpgrade)
	case e.Name == revision && v.Upgrade:
		return 2
	}
	return e.Value
}

func (env *Env) kubeVersion(field any) string {
	version := env.KubeVersion
	if env.Variant.KubeVersion != "" {
		version = env.Variant.KubeVersion
	}
	parts := strings.Split(strings.TrimPrefix(version, "v"), ".")
	switch field {
	case "Major":
		return parts[0]
	case "Minor":
		return parts[1]
	}
	return version
}

// Get returns the value at a path. An Element is the first.
func (env *Env) Get(path []string) (value any, found bool) {
	concrete := Concrete(path)
	var below []object.Setting
	value, found = object.Lookup(env.Defaults, concrete...)
	for _, s := range env.Variant.Settings {
		if object.HasPrefix(concrete, s.Path) {
			if empty, isMap := s.Value.(map[string]any); isMap && len(empty) == 0 && found {
				continue // Helm merges maps, so an empty one changes nothing
			}
			value, found = nil, false
			if rest := concrete[len(s.Path):]; len(rest) == 0 {
				value, found = s.Value, s.Value != nil
			} else if fields, isMap := s.Value.(map[string]any); isMap {
				value, found = object.Lookup(fields, rest...)
			}
		} else if object.HasPrefix(s.Path, concrete) {
			below = append(below, object.Setting{Path: s.Path[len(concrete):], Value: s.Value})
		}
	}
	if len(below) > 0 {
		base, _ := value.(map[string]any)
		value, found = object.Overlay(base, below), true
	}
	for _, key := range path[len(concrete):] {
		if key == Element {
			_, value, found = FirstElement(value)
		} else {
			parent, _ := value.(map[string]any)
			value, found = parent[key]
		}
	}
	return value, found
}

// FirstElement returns what `range` would start with, and its key in a map.
func FirstElement(collection any) (key string, element any, found bool) {
	switch c := collection.(type) {
	case []any:
		if len(c) > 0 {
			return "", c[0], true
		}
	case map[string]any:
		if keys := object.SortedKeys(c); len(keys) > 0 {
			return keys[0], c[keys[0]], true
		}
	}
	return "", nil, false
}
