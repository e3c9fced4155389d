package symbolic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/sprig/v3"

	"github.com/rbacbot/rbacbot/internal/object"
)

// pure holds the functions that are cheap, change nothing and always answer alike.
var pure = sync.OnceValue(func() map[string]reflect.Value {
	all, chosen := sprig.GenericFuncMap(), map[string]reflect.Value{}
	for name := range strings.FieldsSeq(`contains hasPrefix hasSuffix lower upper title trim trimAll trimPrefix trimSuffix trunc
		nospace replace quote squote cat join split splitList substr toString toStrings int int64 float64 atoi
		add add1 sub mul max min kindIs kindOf typeIs typeOf typeIsLike semverCompare
		regexMatch regexFind regexReplaceAll has hasKey get pick omit pluck first last rest initial
		append prepend concat uniq without compact sortAlpha b64enc b64dec camelcase untitle kebabcase snakecase`) {
		chosen[name] = reflect.ValueOf(all[name])
	}
	return chosen
})

// apply returns a call, or its result if the arguments are literals.
func apply(name string, args ...*Expr) *Expr {
	if name == present && (args[0].Op == List || args[0].Op == Dict) {
		return True
	}
	values := make([]any, len(args))
	for i, arg := range args {
		if values[i] = arg.Value; arg.Op != Literal {
			return call(name, args...)
		}
	}
	switch result, _ := compute(name, values); result := result.(type) {
	case bool:
		return constant(result)
	case string, int, int64, float64:
		return literal(result)
	}
	return call(name, args...)
}

// compute calls a template function. A call that would fail has no known result.
func compute(name string, args []any) (result any, known bool) {
	defer func() {
		// Sprig and reflect answer an argument of the wrong type with a panic.
		if recover() != nil {
			result, known = nil, false
		}
	}()
	switch name {
	case "eq", "lt", "le", "gt", "ge":
		return compare(name, args[0], args[1:])
	case "deepEqual":
		return reflect.DeepEqual(args[0], args[1]), true
	case "has":
		list, isList := args[1].([]any)
		if isList || args[1] == nil {
			return slices.ContainsFunc(list, func(item any) bool { return reflect.DeepEqual(item, args[0]) }), true
		}
	case "deepCopy":
		return args[0], true
	case "merge":
		return merged(args), true
	case "len":
		return reflect.ValueOf(args[0]).Len(), true
	case "print":
		return fmt.Sprint(args...), true
	case "printf":
		return fmt.Sprintf(args[0].(string), args[1:]...), true
	case "concatenate":
		return concatenate(args), true
	case "index":
		return index(args[0], args[1]), true
	case "element":
		_, element, _ := FirstElement(args[0])
		return element, true
	case "key":
		key, _, _ := FirstElement(args[0])
		return key, key != ""
	case "keys":
		return object.SortedKeys(args[0].(map[string]any)), true
	case "toJson":
		data, err := json.Marshal(args[0])
		return string(data), err == nil
	case present:
		return args[0] != nil, true
	}
	return callPure(name, args)
}

func callPure(name string, args []any) (any, bool) {
	function, found := pure()[name]
	if !found {
		return nil, false
	}
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		if in[i] = reflect.ValueOf(arg); arg == nil {
			in[i] = reflect.Zero(reflect.TypeFor[any]())
		}
	}
	out := function.Call(in)
	return out[0].Interface(), len(out) == 1 || out[1].IsNil()
}

// merged joins the top-level keys of maps; the first that has a key wins.
func merged(sources []any) map[string]any {
	all := map[string]any{}
	for _, source := range slices.Backward(sources) {
		fields, _ := source.(map[string]any)
		maps.Copy(all, fields)
	}
	return all
}

func concatenate(parts []any) string {
	var text strings.Builder
	for _, part := range parts {
		if part != nil {
			fmt.Fprint(&text, part)
		}
	}
	return text.String()
}

func index(collection, key any) any {
	if position, isNumber := Number(key); isNumber {
		return reflect.ValueOf(collection).Index(int(position)).Interface()
	}
	if parts, isSplit := collection.(map[string]string); isSplit {
		return parts[key.(string)]
	}
	fields, _ := collection.(map[string]any)
	return fields[key.(string)]
}

// Number returns the value of any of the number types that templates meet.
func Number(value any) (float64, bool) {
	switch n := value.(type) {
	case int:
		return float64(n), true
	case int64:
		return float64(n), true
	case float64:
		return n, true
	}
	return 0, false
}

func compare(name string, a any, others []any) (any, bool) {
	for _, b := range others {
		x, aIsNumber := Number(a)
		y, bIsNumber := Number(b)
		var order int
		switch {
		case aIsNumber && bIsNumber:
			order = cmp.Compare(x, y)
		case name != "eq":
			order = cmp.Compare(a.(string), b.(string))
		case a != nil && b != nil && reflect.TypeOf(a) != reflect.TypeOf(b):
			return nil, false
		case a != b:
			order = 1
		}
		if (order == 0 && name != "lt" && name != "gt") || (order < 0 && name[0] == 'l') || (order > 0 && name[0] == 'g') {
			return true, true
		}
	}
	return false, true
}
