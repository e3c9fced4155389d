// Package library knows the Go libraries of Kubernetes without having their source at hand.
//
// Its tables are generated from the modules that generate.go lists, and parsed on first use.
package library

//go:generate go run generate.go

import (
	_ "embed"
	"strings"
	"sync"
)

var (
	//go:embed kinds.tsv
	kindsTable string
	//go:embed methods.tsv
	methodsTable string
	//go:embed aliases.tsv
	aliasesTable string
	//go:embed callbacks.tsv
	callbacksTable string
)

// APIs returns the well-known packages of kinds, by import path.
var APIs = sync.OnceValue(func() map[string]API {
	apis := map[string]API{}
	for _, row := range rows(kindsTable) {
		api := API{Path: row[0], Group: strings.Trim(row[1], `"`), HasGroup: true, Resources: map[string]string{}}
		for pair := range strings.FieldsSeq(row[2]) {
			kind, resource, _ := strings.Cut(pair, "=")
			api.Resources[kind] = resource
		}
		apis[api.Path] = api
	}
	return apis
})

// Request is what a method of a typed client asks of the API server.
type Request struct {
	Verb, Subresource string
}

// TypedMethod returns the request that a method makes on the typed client of a resource, in any generated clientset.
func TypedMethod(resource, method string) (Request, bool) {
	request, found := typedMethods()[[2]string{resource, method}]
	if !found {
		request, found = typedMethods()[[2]string{"*", method}]
	}
	return request, found
}

// IsTypedMethod reports whether some typed client has a method of that name that makes a request.
func IsTypedMethod(method string) bool { return typedMethodNames()[method] }

var typedMethods = sync.OnceValue(func() map[[2]string]Request {
	methods := map[[2]string]Request{}
	for _, row := range rows(methodsTable) {
		verb, subresource, _ := strings.Cut(row[2], " ")
		methods[[2]string{row[0], row[1]}] = Request{verb, subresource}
	}
	return methods
})

var typedMethodNames = sync.OnceValue(func() map[string]bool { return column(methodsTable, 1) })

// Canonical returns "path.Name" for a library's name or, if that is an alias, for what it stands for.
func Canonical(path, name string) string {
	if target, found := aliases()[path+"."+name]; found {
		return target
	}
	return path + "." + name
}

var aliases = sync.OnceValue(func() map[string]string {
	targets := map[string]string{}
	for _, row := range rows(aliasesTable) {
		targets[row[0]] = row[1]
	}
	return targets
})

// CallsBack reports whether controller-runtime calls methods of that name on what it is given.
func CallsBack(method string) bool { return callbacks()[method] }

var callbacks = sync.OnceValue(func() map[string]bool { return column(callbacksTable, 0) })

func column(table string, i int) map[string]bool {
	cells := map[string]bool{}
	for _, row := range rows(table) {
		cells[row[i]] = true
	}
	return cells
}

func rows(table string) (rows [][]string) {
	for line := range strings.Lines(table) {
		if !strings.HasPrefix(line, "#") {
			rows = append(rows, strings.Split(strings.TrimRight(line, "\r\n"), "\t"))
		}
	}
	return rows
}
