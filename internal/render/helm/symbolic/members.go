package symbolic

import "slices"

// member is an item of a list, and the formula under which the list has it.
type member struct{ item, when *Expr }

// membersOf takes apart a list that a template builds from lists that it spells out, under conditions.
func membersOf(collection *Expr) (members []member, spelled bool) {
	if collection.Op != If && collection.Op != Call {
		return nil, false
	}
	steps := maxLeafSteps
	members, spelled = gather(collection, &steps)
	return members, spelled && len(members) <= maxUnrolled
}

func gather(e *Expr, steps *int) (members []member, spelled bool) {
	if *steps--; *steps < 0 {
		return nil, false
	}
	var parts []*Expr
	switch {
	case e.Op == List:
		for _, item := range e.Args {
			members = append(members, member{item, True})
		}
		return members, true
	case e.Op == If:
		then, thenSpelled := gather(e.Args[1], steps)
		otherwise, elseSpelled := gather(e.Args[2], steps)
		return eitherOf(e.Args[0], then, otherwise), thenSpelled && elseSpelled
	case (e.Name == "append" || e.Name == "prepend") && len(e.Args) == 2:
		parts = []*Expr{e.Args[0], list(e.Args[1])}
	case e.Name == "concat" || e.Name == "uniq" || e.Name == "sortAlpha":
		parts = e.Args
	default:
		return nil, false
	}
	for _, part := range parts {
		more, spelled := gather(part, steps)
		if members = append(members, more...); !spelled {
			return nil, false
		}
	}
	return members, true
}

// eitherOf joins the members of two lists, of which the condition picks the first.
func eitherOf(condition *Expr, then, otherwise []member) []member {
	var members []member
	for _, m := range then {
		i := slices.IndexFunc(otherwise, func(o member) bool { return o.item.Hash == m.item.Hash && o.when.Hash == m.when.Hash })
		if i >= 0 {
			otherwise = slices.Delete(otherwise, i, i+1)
		} else {
			m.when = All(condition, m.when)
		}
		members = append(members, m)
	}
	for _, m := range otherwise {
		members = append(members, member{m.item, All(Negate(condition), m.when)})
	}
	return members
}
