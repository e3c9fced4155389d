// Package markers reads `+kubebuilder:rbac` markers as controller-gen does, and writes the roles that it would.
package markers

import (
	"bytes"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Word is in every file that has a marker.
const Word = "kubebuilder:rbac"

// Marker is a comment that is meant to ask for permissions.
type Marker struct {
	At   object.Origin
	Text string // from its `+` on, as it would have to be spelled

	Rule                rbacv1.PolicyRule // with the group `core` as ""
	Namespace, RoleName string

	// Problem says why controller-gen takes nothing from it, and what to do. Flaw is its kind.
	Problem string
	Flaw    Flaw

	// Free is, for a misplaced marker, the line before which it would count.
	Free int

	groups []string // as written
}

// Flaw is a reason for which a marker does not count.
type Flaw int

// The flaws.
const (
	None       Flaw = iota
	Malformed       // controller-gen stops with an error
	Misspelled      // it is no marker to controller-gen
	Misplaced       // it belongs to a declaration, and not to the package
	Unread          // controller-gen does not read its file
)

// meant matches what is evidently to be a marker. One behind a second `//` is switched off on purpose.
var meant = regexp.MustCompile(`(?i)^\+?\s*kubebuilder:rbac[:,;\s]+((?:groups?|resources?|resourceNames|verbs?|urls|namespace|roleName)\s*[=:].*)$`)

// Read returns the markers of a Go file in order, those that do not count included. A file that does not parse has those that can be made out.
func Read(file string, src []byte) []Marker {
	if !bytes.Contains(src, []byte(Word)) {
		return nil
	}
	positions := token.NewFileSet()
	syntax, _ := parser.ParseFile(positions, file, src, parser.ParseComments|parser.SkipObjectResolution) // the compiler reports it
	lineOf := func(at token.Pos) int { return positions.PositionFor(at, false).Line }
	unread := whyUnread(file, src)
	var found []Marker
	for _, group := range syntax.Comments {
		for _, comment := range group.List {
			for i, line := range strings.Split(strings.TrimSuffix(comment.Text[2:], closerOf(comment)), "\n") {
				m, isMarker := readLine(strings.TrimSpace(line))
				if !isMarker {
					continue
				}
				m.At = object.Origin{File: file, Line: lineOf(comment.Pos()) + i}
				switch owner, problem := ownerOf(syntax, group); {
				case unread != "":
					m.Flaw, m.Problem = Unread, unread
				case closerOf(comment) != "":
					m.Flaw, m.Problem = Misspelled, "it lies in a `/* */` comment. Write it as a `//` comment"
				case owner.IsValid():
					m.Flaw, m.Problem, m.Free = Misplaced, problem, lineOf(owner)
				}
				found = append(found, m)
			}
		}
	}
	return found
}

func closerOf(comment *ast.Comment) string {
	if strings.HasPrefix(comment.Text, "/*") {
		return "*/"
	}
	return ""
}

// readLine reads the text of a comment, wherever that lies.
func readLine(text string) (m Marker, isMarker bool) {
	name, _, _ := strings.Cut(text, "=")
	first, hasPrefix := strings.CutPrefix(name, "+"+Word+":")
	if name != "+"+Word && (!hasPrefix || strings.Contains(first, ":") || name == text) {
		near := meant.FindStringSubmatch(text)
		if near == nil {
			return m, false
		}
		m.Text = "+" + Word + ":" + near[1]
		_ = m.parse(near[1]) // it only says what would be asked for
		m.Flaw, m.Problem = Misspelled, "it is misspelled. Start it like `+"+Word+":groups=`"
		return m, true
	}
	m.Text = text
	if err := m.parse(strings.TrimPrefix(text[len(Word)+1:], ":")); err != nil {
		m.Flaw, m.Problem = Malformed, err.Error()
	}
	return m, true
}

// ownerOf returns the start of the declaration that keeps a comment from the package, if one does.
func ownerOf(file *ast.File, comment *ast.CommentGroup) (start token.Pos, problem string) {
	for _, declaration := range file.Decls {
		var doc *ast.CommentGroup
		what, end := "a declaration", declaration.End()
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			doc, what = d.Doc, object.Quote("func "+d.Name.Name)
		case *ast.GenDecl:
			if precedesType(file, d, comment) {
				return token.NoPos, ""
			}
			if doc = d.Doc; !d.Lparen.IsValid() && len(d.Specs) == 1 {
				what, end = describeSpec(d)
			}
		}
		if start = declaration.Pos(); doc != nil {
			start = doc.Pos()
		}
		switch {
		case comment == doc:
			return start, "it is part of the doc comment of " + what + ". Markers go above that, with an empty line after them"
		case declaration.Pos() < comment.Pos() && comment.Pos() < end:
			return start, "it lies inside " + what + ". Markers go above that, with an empty line after them"
		}
	}
	return token.NoPos, ""
}

// describeSpec names a declaration of one thing, and returns its end with the comment on its line.
func describeSpec(d *ast.GenDecl) (what string, end token.Pos) {
	var trailing *ast.CommentGroup
	switch spec := d.Specs[0].(type) {
	case *ast.TypeSpec:
		what, trailing = " "+spec.Name.Name, spec.Comment
	case *ast.ValueSpec:
		what, trailing = " "+spec.Names[0].Name, spec.Comment
	case *ast.ImportSpec:
		trailing = spec.Comment
	}
	if end = d.End(); trailing != nil {
		end = trailing.End()
	}
	return object.Quote(d.Tok.String() + what), end
}

// precedesType reports whether a comment is the last before a type in parentheses, that type's own aside. Such a one is the package's.
func precedesType(file *ast.File, d *ast.GenDecl, comment *ast.CommentGroup) bool {
	after := d.Lparen
	for _, s := range d.Specs {
		spec, isType := s.(*ast.TypeSpec)
		if !isType || !after.IsValid() {
			return false
		}
		if after < comment.Pos() && comment.Pos() < spec.Pos() {
			return comment != spec.Doc && !slices.ContainsFunc(file.Comments, func(later *ast.CommentGroup) bool {
				return later != spec.Doc && comment.Pos() < later.Pos() && later.Pos() < spec.Pos()
			})
		}
		if after = spec.End(); spec.Comment != nil {
			after = spec.Comment.End()
		}
	}
	return false
}

// whyUnread says why a file is no part of its package as controller-gen loads that on Linux, if so.
func whyUnread(file string, src []byte) string {
	if strings.HasSuffix(file, "_test.go") {
		return "it does not read tests. Move the marker to a file of the program"
	}
	linux := build.Context{
		GOOS: "linux", GOARCH: "amd64", Compiler: "gc", CgoEnabled: true, BuildTags: []string{"ignore_autogenerated"}, ReleaseTags: build.Default.ReleaseTags,
		OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(src)), nil },
	}
	if matches, err := linux.MatchFile(".", path.Base(file)); err == nil && !matches {
		return "the file's name or its `//go:build` line leaves it out of the package. Move the marker to a file that is always built"
	}
	return ""
}

// Respell returns the marker's text for another rule. Where only the verbs differ, the rest stays as it is written.
func (m Marker) Respell(rule rbacv1.PolicyRule) string {
	respelled := verbsArgument.ReplaceAllLiteralString(m.Text, "verbs="+spellList(rule.Verbs))
	if again, _ := readLine(respelled); again.Flaw == None && keyOf(again.Rule, -1) == keyOf(rule, -1) {
		return respelled
	}
	return Spell(rule, m.Namespace, m.RoleName)
}

var verbsArgument = regexp.MustCompile(`verbs=[^,]*`)

// Spell returns the text of a marker for a rule.
func Spell(rule rbacv1.PolicyRule, namespace, roleName string) string {
	var arguments []string
	add := func(key string, values ...string) {
		if len(values) > 0 {
			arguments = append(arguments, key+"="+spellList(values))
		}
	}
	add("groups", rule.APIGroups...)
	if namespace != "" {
		add("namespace", namespace)
	}
	if roleName != "" {
		add("roleName", roleName)
	}
	add("resources", rule.Resources...)
	add("resourceNames", rule.ResourceNames...)
	add("urls", rule.NonResourceURLs...)
	add("verbs", rule.Verbs...)
	return "+" + Word + ":" + strings.Join(arguments, ",")
}
