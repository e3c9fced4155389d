package argopolicy

import (
	"errors"

	"github.com/casbin/casbin/v2"
	"github.com/casbin/casbin/v2/model"
)

// enforcer lets casbin decide a request by Argo CD's matcher and effect.
//
// Casbin tries every line that it holds, so asking about each line of a long policy would take
// quadratic time. It is therefore handed only the lines that the subject reaches and the request may meet.
type enforcer struct {
	*casbin.Enforcer
	policy *model.Assertion
}

var errExpression = errors.New("invalid regular expression")

func newEnforcer(regex bool) *enforcer {
	m := model.NewModel()
	m.AddDef("r", "r", "res, act, obj")
	m.AddDef("p", "p", "res, act, obj, eft")
	m.AddDef("e", "e", "some(where (p.eft == allow)) && !some(where (p.eft == deny))")
	m.AddDef("m", "m", "fits(r.res, p.res) && fits(r.act, p.act) && fits(r.obj, p.obj)")
	e, err := casbin.NewEnforcer(m)
	if err != nil {
		panic(err) // the model is constant
	}
	e.AddFunction("fits", func(arguments ...any) (any, error) {
		text, _ := arguments[0].(string)
		pattern, _ := arguments[1].(string)
		if !regex {
			return Matches(pattern, text), nil
		}
		if expression := Expression(pattern); expression != nil {
			return expression.MatchString(text), nil
		}
		return false, errExpression
	})
	return &enforcer{e, e.GetModel()["p"]["p"]}
}

func (e *enforcer) passes(grants []*grant, r Request) bool {
	if len(grants) == 0 {
		return false
	}
	e.policy.Policy = e.policy.Policy[:0]
	for _, g := range grants {
		e.policy.Policy = append(e.policy.Policy, g.Fields[2:])
	}
	allowed, err := e.Enforce(r.Resource, r.Action, r.Object)
	return allowed && err == nil
}
