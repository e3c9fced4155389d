package deckhouse

import (
	_ "embed"
	"strings"

	"github.com/Masterminds/sprig/v3"
)

// The templates in which the platform wants a folder's own rights, and others' rights in the module's namespace.
const (
	ForUs = "rbac-for-us.yaml"
	ToUs  = "rbac-to-us.yaml"
)

// GlobalSchema stands in for the values that a Deckhouse cluster gives every module.
//
//go:embed global.yaml
var GlobalSchema []byte

// ImageHelpers of the platform's library need digests that only a build knows, so a module gets constant ones.
var ImageHelpers = []string{
	"helm_lib_module_image", "helm_lib_module_image_no_fail",
	"helm_lib_module_common_image", "helm_lib_module_common_image_no_fail",
	"helm_lib_module_image_digest", "helm_lib_module_image_digest_no_fail",
	"helm_lib_csi_image_with_common_fallback",
}

// ValuesKey returns the key of .Values that holds a module's own values. It uses
// Sprig as the platform's library does: other camel-case routines split at digits.
func ValuesKey(module string) string {
	functions := sprig.GenericFuncMap()
	camelcase, _ := functions["camelcase"].(func(string) string)
	untitle, _ := functions["untitle"].(func(string) string)
	return untitle(camelcase(strings.ReplaceAll(module, "-", "_")))
}
