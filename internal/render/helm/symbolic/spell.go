package symbolic

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Speller writes formulas as pipelines for a chart's root context, with no variables and no helpers.
type Speller struct {
	Defaults map[string]any

	// Written, if set, returns a template's own words for a formula. They are taken if they are shorter.
	Written func(*Expr) string
}

// maxSpelling is the length beyond which a condition explains nothing to its reader.
const maxSpelling = 400

// Operands returns the formulas that must all hold for this one to.
func Operands(formula *Expr) []*Expr {
	switch {
	case formula == True:
		return nil
	case formula.Op == And:
		return formula.Args
	}
	return []*Expr{formula}
}

// Plain returns the formula as a person would put it.
func (s Speller) Plain(formula *Expr) *Expr {
	switch {
	case formula.Name == "deepEqual" && len(formula.Args) == 2 && (formula.Args[1].Value == true || formula.Args[1].Value == false):
		return call("eq", formula.Args...)
	case formula.Name == "append" || formula.Name == "prepend":
		return True
	case (formula.Name == "uniq" || formula.Name == "sortAlpha") && len(formula.Args) == 1:
		return s.Plain(Truth(formula.Args[0]))
	case !formula.isFormula():
		return formula
	}
	args := make([]*Expr, len(formula.Args))
	for i, arg := range formula.Args {
		args[i] = s.Plain(arg)
	}
	switch formula.Op {
	case Not:
		return Negate(args[0])
	case And:
		operands := Operands(All(args...))
		return All(slices.DeleteFunc(slices.Clone(operands), func(e *Expr) bool {
			return slices.ContainsFunc(operands, func(other *Expr) bool { return other != e && s.implies(other, e) })
		})...)
	}
	// An operand of `or` counts only where those before it are false.
	for i := range args {
		for _, earlier := range args[:i] {
			if earlier.Op == Not {
				args[i] = assume(args[i], earlier.Args[0], True)
			} else {
				args[i] = assume(args[i], earlier, False)
			}
		}
	}
	return Any(slices.DeleteFunc(slices.Clone(args), func(e *Expr) bool { // a subchart is on unless its switch is false
		return e.Name == "eq" && len(e.Args) == 2 && e.Args[1].Value == true && contains(args, Negate(call("eq", e.Args[0], False)))
	})...)
}

// implies reports whether one atom holds only if another does, and can be tested without it.
func (s Speller) implies(atom, other *Expr) bool {
	if other.Name == present || other.Name == "toString" {
		return atom.Op == Ref && other.Args[0].Hash == atom.Hash
	}
	inner := atom
	if atom.Name == present {
		inner = atom.Args[0]
	}
	return other.Op == Ref && inner.Op == Ref && len(inner.Path) > len(other.Path) && object.HasPrefix(inner.Path, other.Path) && !s.isMap(other.Path)
}

// fallback takes apart the formula for "a value, or else another if it has no such key".
func fallback(e *Expr) (value, otherwise *Expr, ok bool) {
	if e.Op != Or || len(e.Args) != 2 || e.Args[0].Op != Ref || len(e.Args[0].Path) == 0 || e.Args[1].Op != And {
		return nil, nil, false
	}
	value, rest := e.Args[0], e.Args[1].Args
	return value, All(rest[1:]...), rest[0].Hash == Negate(call(present, value)).Hash
}

// Spell returns the pipeline, or "" if there is none.
func (s Speller) Spell(e *Expr) string {
	budget := maxSpelling
	return s.spell(e, &budget)
}

func (s Speller) spell(e *Expr, budget *int) (text string) {
	if *budget--; *budget > 0 {
		text = s.compose(e, budget)
	}
	if s.Written != nil && (e.Op == Or || text == "") {
		if written := s.Written(e); written != "" && (text == "" || len(written) < len(text)) {
			text = written
		}
	}
	if len(text) > maxSpelling || strings.Contains(text, "{{") || strings.Contains(text, "}}") {
		return ""
	}
	return text
}

func (s Speller) compose(e *Expr, budget *int) string {
	apply := func(function string, args ...*Expr) string {
		for _, arg := range args {
			text := s.spell(arg, budget)
			if text == "" {
				return ""
			}
			function += " " + Operand(text)
		}
		return function
	}
	switch value, otherwise, isFallback := fallback(e); {
	case isFallback:
		last := len(value.Path) - 1
		if start, parent := apply("dig", literal(value.Path[last]), otherwise), s.table(value.Path[:last]); start != "" && parent != "" {
			return start + " " + parent
		}
	case e.Op == Literal:
		return spellLiteral(e.Value)
	case e.Op == Fixed && e.Name != "":
		return ".Release." + e.Name[1:]
	case e.Op == Ref:
		return s.reference(e.Path)
	case e.Op == Not && e.Args[0].Name == "eq" && len(e.Args[0].Args) == 2:
		return apply("ne", e.Args[0].Args...)
	case e.isFormula():
		return apply(map[Op]string{And: "and", Or: "or", Not: "not"}[e.Op], e.Args...)
	case e.Op == List:
		return apply("list", e.Args...)
	case e.Op == Dict && len(e.fields) == 0:
		return "dict"
	case e.Op == If && Truth(e.Args[1]).Hash == e.Args[0].Hash:
		return apply("default", e.Args[2], e.Args[1])
	case e.Op == If:
		return apply("ternary", e.Args[2], e.Args[1], build(Expr{Op: Not, Args: e.Args[:1]}))
	case e.Name == ServesAPI:
		return apply(".Capabilities.APIVersions.Has", e.Args...)
	case e.Name == KubeVersion:
		return ".Capabilities.KubeVersion." + e.Args[0].Value.(string)
	case e.Name == present && e.Args[0].Op == Ref && len(e.Args[0].Path) > 0:
		return s.keyed("hasKey", e.Args[0].Path)
	case e.Name == "deepCopy":
		return s.spell(e.Args[0], budget)
	case e.Name == "concatenate":
		return apply(`printf "`+strings.Repeat("%v", len(e.Args))+`"`, e.Args...)
	case e.Op == Call && (pure()[e.Name].IsValid() || slices.Contains(strings.Fields("eq lt le gt ge deepEqual len print printf index keys toJson"), e.Name)):
		return apply(e.Name, e.Args...)
	}
	return ""
}

func spellLiteral(value any) string {
	switch v := value.(type) {
	case string:
		return strconv.Quote(v)
	case bool:
		return strconv.FormatBool(v)
	case int:
		return strconv.Itoa(v)
	case float64:
		return strconv.FormatFloat(v, 'e', -1, 64) // which a template reads as a float
	}
	return ""
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// reference does not fail where a key on the way has no default.
func (s Speller) reference(path []string) string {
	if len(path) == 0 {
		return ".Values"
	}
	parent, key := path[:len(path)-1], path[len(path)-1]
	if !identifier.MatchString(key) {
		return s.keyed("index", path)
	}
	switch text := s.reference(parent); {
	case text == "":
		return ""
	case s.isMap(parent):
		return Operand(text) + "." + key
	default:
		return "(" + text + ")." + key
	}
}

func (s Speller) keyed(function string, path []string) string {
	parent, key := s.table(path[:len(path)-1]), path[len(path)-1]
	if parent == "" || strings.HasPrefix(key, "\x00") {
		return ""
	}
	return function + " " + parent + " " + strconv.Quote(key)
}

// table spells a value as an operand that is always a map.
func (s Speller) table(path []string) string {
	text := s.reference(path)
	if text != "" && !s.isMap(path) {
		text = "default dict " + Operand(text)
	}
	return Operand(text)
}

func (s Speller) isMap(path []string) bool {
	value, _ := object.Lookup(s.Defaults, path...)
	_, isMap := value.(map[string]any)
	return isMap
}

// Operand puts a pipeline in parentheses, unless it can be an argument as it is.
func Operand(pipeline string) string {
	for rest, depth := pipeline, 0; rest != ""; rest = rest[1:] {
		switch quoted, _ := strconv.QuotedPrefix(rest); {
		case quoted != "":
			rest = rest[len(quoted)-1:]
		case rest[0] == '(':
			depth++
		case rest[0] == ')':
			depth--
		case depth == 0 && (rest[0] == ' ' || rest[0] == '|'):
			return "(" + pipeline + ")"
		}
	}
	return pipeline
}
