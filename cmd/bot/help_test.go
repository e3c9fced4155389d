package main

import (
	"regexp"
	"strings"
	"testing"
)

// An example is pasted as it stands, so each must name a command and flags that exist.
func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	invocation := regexp.MustCompile(`rbacbot ([^#>|\n]+)`)
	for _, cmd := range append(rootCommand().Commands(), rootCommand()) {
		examples := invocation.FindAllStringSubmatch(cmd.Example, -1)
		if len(examples) == 0 && !cmd.Hidden {
			t.Errorf("`%s --help` shows no example", cmd.CommandPath())
		}
		for _, example := range examples {
			named, args, err := rootCommand().Find(strings.Fields(example[1]))
			if err == nil {
				err = named.ParseFlags(args)
			}
			if err != nil {
				t.Errorf("%s: %v", example[0], err)
			}
		}
	}
}
