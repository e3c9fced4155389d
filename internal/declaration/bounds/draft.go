package bounds

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Draft is a first declaration.
type Draft struct {
	Text                                string
	Accounts, Optional, TODOs, Variants int
}

const heading = `# Who may do what, where, and under which values. rbacbot holds what is rendered here to this file.
# read = get, list, watch; write = create, update, patch, delete. An entry may say "why".
`

// Write drafts the declaration of a unit, and returns its path. With renders the unit with more files. Errors call its folder as given.
func Write(files *tree.Tree, u unit.Unit, given string, with func(map[string][]byte) Rendering) (*Draft, string, error) {
	file := u.File(declaration.BoundsFileName)
	if _, err := files.Lstat(file); err == nil {
		return nil, "", fmt.Errorf("%s exists, and is never replaced: update it with `rbacbot fix --follow templates`, or delete it to start over", object.Quote(file))
	}
	if hidden := files.UnseenBelow(u.File("templates")); len(hidden) > 0 {
		return nil, "", fmt.Errorf("nothing was written: %s %w", object.Quote(hidden[0].Path), hidden[0].Reason)
	}
	draft, err := settle(func(text string) (*Declaration, Rendering, error) {
		rendering := with(map[string][]byte{file: []byte(text)})
		// What a failing template holds would be missing from the declaration.
		for _, f := range rendering.Failures() {
			if f.Template != file {
				return nil, rendering, fmt.Errorf("%s does not render, so nothing was written: %s; correct it, or supply what it needs with --set or --values", f.At, object.Printable(f.Message))
			}
		}
		return Parse(file, text, u.TakesValues()), rendering, nil
	})
	if errors.Is(err, errNothing) {
		err = fmt.Errorf("%s renders no account or role, so there is nothing to declare", given)
	}
	return draft, file, err
}

var errNothing = errors.New("nothing is granted")

// settle drafts again until nothing differs, since each draft's conditions bring variants of their own.
func settle(with func(text string) (*Declaration, Rendering, error)) (*Draft, error) {
	const maxRounds = 6
	draft := &Draft{Text: "apiVersion: " + APIVersion + "\n"}
	precisions, refuted := map[held.Right]Precision{}, map[held.Right]bool{}
	for round := range maxRounds {
		d, rendering, err := with(draft.Text)
		if err != nil {
			return nil, err
		}
		if !d.Usable() {
			return nil, fmt.Errorf("nothing was written, since the draft is not valid: %s; please report this", d.Problems[0].Message)
		}
		c := Compare(d, rendering)
		if c == nil || len(c.Rendered) == 0 {
			return nil, errNothing
		}
		wrong := slices.Concat(c.Extra.Rights(), c.Wider.Rights(), c.Narrower.Rights(), c.Missing.Rights(), c.failing())
		if draft.Variants = len(c.variants); round > 0 && len(wrong)+len(c.Renames) == 0 {
			return draft, nil
		}
		// The first time, a new variant may only have shown a condition that was not known.
		for _, r := range slices.Compact(slices.SortedFunc(slices.Values(wrong), held.Right.Compare)) {
			if refuted[r] {
				precisions[r] = min(precisions[r]+1, Unconditional)
			}
			refuted[r] = c.stated[r] != nil
		}
		c.stated = nil
		draft = c.draft(func(r held.Right) Precision { return precisions[r] })
	}
	return nil, errors.New("nothing was written, since each draft showed further permissions; please report this")
}

// failing lists the rights whose conditions do not evaluate under some values.
func (c *Comparison) failing() (rights []held.Right) {
	for _, r := range slices.Concat(c.Renders, c.Broken) {
		for _, f := range r.Failures {
			for _, n := range c.Declaration.leaves() {
				if f.Template == c.Declaration.Path && c.Declaration.whenAt(n).Start() == f.At {
					rights = append(rights, n.own...)
				}
			}
		}
	}
	return rights
}

func (c *Comparison) draft(precision func(held.Right) Precision) *Draft {
	f := File{APIVersion: APIVersion, Accounts: map[string]Holder{}, Others: map[string]Holder{}, Users: map[string][]Entry{}, Withheld: map[string]string{}}
	rights := c.Rendered.Rights()
	wanted := c.wanted(rights, precision)
	for _, same := range object.GroupBy(rights, func(r held.Right) held.Right { return held.Right{Who: r.Who, Where: r.Where} }) {
		var grants []grant
		for _, r := range same {
			for _, t := range wanted[r] {
				grants = append(grants, grant{Right: r, term: t})
			}
		}
		if len(grants) > 0 {
			f.add(grants)
		}
	}
	for _, d := range CRDs(c.Outcome) {
		if !c.Grants(d.Group, d.Plural) {
			f.Withheld[Resource(d.Group, d.Plural)] = TODO
		}
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(f) // the types are our own
	return &Draft{Text: heading + text.String(), Accounts: len(f.Accounts), Optional: strings.Count(text.String(), "optional: true"), TODOs: len(f.Withheld)}
}

// add takes the grants of one holder in one place.
func (f *File) add(grants []grant) {
	section, key := Split(grants[0].Who)
	if section == Users {
		f.Users[key] = arrange(grants)
		return
	}
	holders := map[string]map[string]Holder{Accounts: f.Accounts, Others: f.Others}[section]
	h := holders[key]
	switch where := grants[0].Where; where {
	case "":
		for _, g := range grants {
			if name, shares := SharedWith(g.Right); shares {
				h.AlsoUsedBy = append(h.AlsoUsedBy, name)
			}
		}
	case rbac.All:
		h.Cluster = arrange(grants)
	case OwnNamespace:
		h.OwnNamespace = arrange(grants)
	default:
		if h.Namespaces == nil {
			h.Namespaces = map[string][]Entry{}
		}
		h.Namespaces[where] = arrange(grants)
	}
	holders[key] = h
}
