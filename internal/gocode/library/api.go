package library

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// API is a Go package that defines kinds of object.
type API struct {
	Path      string
	Group     string
	HasGroup  bool              // the package names it
	Resources map[string]string // by kind; empty where the source does not tell the plural
}

var (
	groupMarker    = regexp.MustCompile(`^//\s*\+groupName=(\S*)`)
	clientMarker   = regexp.MustCompile(`^//\s*\+(genclient)\s*$`)
	resourceMarker = regexp.MustCompile(`^//\s*\+(?:resourceName=|kubebuilder:resource:(?:.*,)?path=)"?([a-z0-9-]+)`)
)

// Describe reads a package's group and kinds from its files, which were parsed with their comments.
func Describe(path string, files []*ast.File) API {
	api := API{Path: path, Resources: map[string]string{}}
	api.Group, api.HasGroup = groupOf(files)
	for _, file := range files {
		from := file.Package
		for _, decl := range file.Decls {
			if types, ok := decl.(*ast.GenDecl); ok && types.Tok == token.TYPE {
				for _, spec := range types.Specs {
					if t := spec.(*ast.TypeSpec); isKind(t, file, from) {
						api.Resources[t.Name.Name] = resourceOf(t, file, from)
					}
					from = spec.End()
				}
			}
			from = decl.End()
		}
	}
	return api
}

// groupOf prefers the group that the package registers to the one that its marker tells generators.
func groupOf(files []*ast.File) (group string, found bool) {
	for _, file := range files {
		for _, decl := range file.Decls {
			if values, ok := decl.(*ast.GenDecl); ok {
				for _, spec := range values.Specs {
					if group, found = registeredGroup(spec); found {
						return group, true
					}
				}
			}
		}
	}
	for _, file := range files {
		if group, found = marked(groupMarker, file, file.FileStart, file.FileEnd); found {
			return group, true
		}
	}
	return "", false
}

// registeredGroup reads `GroupName = "x"` and `GroupVersion = schema.GroupVersion{Group: "x"}`.
func registeredGroup(spec ast.Spec) (string, bool) {
	value, ok := spec.(*ast.ValueSpec)
	if !ok || len(value.Values) != 1 || !slices.Contains([]string{"GroupName", "GroupVersion", "SchemeGroupVersion"}, value.Names[0].Name) {
		return "", false
	}
	text := value.Values[0]
	if literal, ok := text.(*ast.CompositeLit); ok && len(literal.Elts) > 0 {
		if pair, ok := literal.Elts[0].(*ast.KeyValueExpr); ok && isName(pair.Key, "Group") {
			text = pair.Value
		}
	}
	if literal, ok := text.(*ast.BasicLit); ok {
		group, err := strconv.Unquote(literal.Value)
		return group, err == nil
	}
	return "", false
}

// isKind also knows a version that borrows its fields from another: `type Gateway v1.Gateway`.
func isKind(t *ast.TypeSpec, file *ast.File, from token.Pos) bool {
	if _, borrowed := t.Type.(*ast.SelectorExpr); borrowed {
		_, found := marked(clientMarker, file, from, t.Pos())
		return found
	}
	return embeds(t, "ObjectMeta") && embeds(t, "TypeMeta")
}

func resourceOf(t *ast.TypeSpec, file *ast.File, from token.Pos) string {
	if resource, found := marked(resourceMarker, file, from, t.Pos()); found {
		return resource
	}
	return Plural(t.Name.Name)
}

func marked(marker *regexp.Regexp, file *ast.File, from, to token.Pos) (string, bool) {
	for _, group := range file.Comments {
		if group.Pos() < from || group.Pos() > to {
			continue
		}
		for _, comment := range group.List {
			if match := marker.FindStringSubmatch(comment.Text); match != nil {
				return match[1], true
			}
		}
	}
	return "", false
}

func embeds(t *ast.TypeSpec, name string) bool {
	fields, ok := t.Type.(*ast.StructType)
	return ok && slices.ContainsFunc(fields.Fields.List, func(f *ast.Field) bool {
		selector, ok := f.Type.(*ast.SelectorExpr)
		return ok && len(f.Names) == 0 && selector.Sel.Name == name
	})
}

func isName(e ast.Expr, name string) bool {
	id, ok := e.(*ast.Ident)
	return ok && id.Name == name
}

// Generators disagree on the plural of these endings.
var irregular = regexp.MustCompile(`([^s]s|[xzoi]|[^f]f|fe|um|data|media|person|child|man|schema|quota)$`)

// Plural returns the resource that generators give a kind, or "" where only its CRD can tell.
func Plural(kind string) string {
	word := strings.ToLower(kind)
	switch stem, endsInY := strings.CutSuffix(word, "y"); {
	case word == "" || irregular.MatchString(word):
		return ""
	case strings.HasSuffix(word, "ss") || strings.HasSuffix(word, "sh") || strings.HasSuffix(word, "ch"):
		return word + "es"
	case endsInY && strings.TrimRight(stem, "aeiou") == stem:
		return stem + "ies"
	}
	return word + "s"
}
