package declaration

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template/parse"

	"github.com/Masterminds/sprig/v3"

	"github.com/rbacbot/rbacbot/internal/object"
)

// functions holds every function that a condition may call, and whether it needs arguments.
var functions = sync.OnceValue(func() map[string]any {
	needsArguments := map[string]any{"print": false, "println": false, "html": false, "js": false, "urlquery": false}
	for name, function := range sprig.TxtFuncMap() {
		signature := reflect.TypeOf(function)
		needsArguments[name] = signature.NumIn() > 1 || signature.NumIn() == 1 && !signature.IsVariadic()
	}
	for name := range strings.FieldsSeq(`and or not call index slice len printf eq ne lt le gt ge
		include tpl required lookup toYaml fromYaml fromYamlArray toJson fromJson fromJsonArray toToml`) {
		needsArguments[name] = true
	}
	// Helm leaves these two out.
	delete(needsArguments, "env")
	delete(needsArguments, "expandenv")
	return needsArguments
})

var parserPrefix = regexp.MustCompile(`^template: when:\d+: `)

// CheckCondition says why a text cannot be a `when`. It parses the text and never evaluates it.
// The error completes a sentence about the key.
func CheckCondition(text string) error {
	switch {
	case HasDelimiters(text):
		return errors.New("contains `{{` or `}}`; write only what goes between `if` and the closing braces")
	case strings.ContainsAny(text, "\r\n"):
		return errors.New("contains a line break, as every `|` or `>` block does; write it on one line, or use `>-`")
	case IsTODO(text):
		return errors.New("is an open decision; write the condition, or remove the key if there is none")
	}
	trees, err := parse.Parse("when", "{{- if "+text+" }}{{- end }}", "", "", functions())
	if err != nil {
		cause := object.Printable(parserPrefix.ReplaceAllString(err.Error(), ""))
		return fmt.Errorf("is not a template condition: %s; write what would follow `if`, such as `.Values.myModule.enabled`", cause)
	}
	if name := bareFunction(trees["when"].Root.Nodes[0]); name != "" {
		return fmt.Errorf("passes the function %s as an argument, which fails to render; put it in parentheses with its own arguments", object.Quote(name))
	}
	return nil
}

// HasDelimiters reports whether Helm would execute a part of a text.
func HasDelimiters(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "}}")
}

// bareFunction finds a function that needs arguments and stands where it gets none.
func bareFunction(node parse.Node) string {
	switch n := node.(type) {
	case *parse.IfNode:
		return bareFunction(n.Pipe)
	case *parse.ChainNode:
		return bareFunction(n.Node)
	case *parse.IdentifierNode:
		if functions()[n.Ident] == true {
			return n.Ident
		}
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			for i, argument := range command.Args {
				if i == 0 && argument.Type() == parse.NodeIdentifier {
					continue
				}
				if name := bareFunction(argument); name != "" {
					return name
				}
			}
		}
	}
	return ""
}

// AnyOf returns the condition that holds when one of these does.
func AnyOf(conditions []string) string {
	if open := slices.IndexFunc(conditions, IsTODO); open >= 0 {
		return conditions[open]
	}
	if len(conditions) < 2 {
		return strings.Join(conditions, "")
	}
	return "or (" + strings.Join(conditions, ") (") + ")"
}
