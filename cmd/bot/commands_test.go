package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/view/text"
)

var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	// commit commits the current folder on the branch main, making it a repository first.
	"commit": func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Check(ts.Exec("git", "init", "-q", "-b", "main", "--template="))
		ts.Check(ts.Exec("git", "add", "-A"))
		ts.Check(ts.Exec("git", "commit", "-q", "--allow-empty", "-m", "commit"))
	},

	// module NAME DIR copies a bundled module, keeping the files that DIR has already.
	"module": func(ts *testscript.TestScript, _ bool, args []string) {
		source := filepath.Join(ts.Getenv("MODULES"), args[0])
		ts.Check(filepath.WalkDir(source, func(name string, entry os.DirEntry, err error) error {
			target := ts.MkAbs(args[1] + strings.TrimPrefix(name, source))
			if _, exists := os.Stat(target); err != nil || exists == nil {
				return err
			}
			if entry.IsDir() {
				return os.MkdirAll(target, 0o755)
			}
			return os.WriteFile(target, []byte(ts.ReadFile(name)), 0o644)
		}))
	},

	// replace FILE OLD NEW replaces the first OLD. Both may hold \n and \r.
	"replace": func(ts *testscript.TestScript, _ bool, args []string) {
		unescape := strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace
		text := ts.ReadFile(args[0])
		if !strings.Contains(text, unescape(args[1])) {
			ts.Fatalf("%s does not hold %q", args[0], args[1])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, unescape(args[1]), unescape(args[2]), 1)), 0o644))
	},

	// exits STATUS ARGUMENT... runs rbacbot and checks its exit status.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		if status := rbacbot(ts, args[1:]...); strconv.Itoa(status) != args[0] {
			ts.Fatalf("exit status %d, want %s", status, args[0])
		}
		// The id of a commit depends on the expected output, which is among its files.
		fmt.Fprint(ts.Stdout(), baseFlag.ReplaceAllString(ts.ReadFile("stdout"), "--base COMMIT"))
		fmt.Fprint(ts.Stderr(), ts.ReadFile("stderr"))
	},

	// digest ARGUMENT... runs rbacbot and prints its JSON report as one line for each unit, gap, change and finding.
	"digest": func(ts *testscript.TestScript, _ bool, args []string) {
		rbacbot(ts, append(args, "--format", "json")...)
		var r report.Report
		ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &r))
		fmt.Fprint(ts.Stdout(), digest(r))
	},

	// messages ARGUMENT... runs rbacbot and prints the first line of each finding.
	"messages": func(ts *testscript.TestScript, _ bool, args []string) {
		rbacbot(ts, args...)
		fmt.Fprint(ts.Stdout(), strings.Join(findingLine.FindAllString(ts.ReadFile("stdout"), -1), ""))
	},

	// gated reviews the working directory as the Action does, with the base's configuration.
	"gated": func(ts *testscript.TestScript, _ bool, _ []string) {
		r, err := review.Review(context.Background(), review.Options{Dir: ts.MkAbs("."), Base: "main", ConfigFromBase: true})
		ts.Check(err)
		ts.Check(text.Write(r, ts.Stdout(), false))
	},
}

// findingLine matches the line that a finding starts with in the text form, and captures its rule.
var findingLine = regexp.MustCompile(`(?m)^\S.*?: (?:error|warning|note): .* \[([a-z]+/[a-z0-9-]+)\]\n`)

var baseFlag = regexp.MustCompile(`--base [0-9a-f]{12}\b`)

func rbacbot(ts *testscript.TestScript, args ...string) (status int) {
	err := ts.Exec("rbacbot", args...)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func digest(r report.Report) string {
	var out strings.Builder
	for _, u := range r.Units {
		fmt.Fprintf(&out, "%s %s %s %d/%d\n", u.Kind, u.Path, u.Status, u.Branches.Reached, u.Branches.Total)
		for _, gap := range u.Gaps {
			fmt.Fprintf(&out, "gap %s %s\n", gap.Origin, gap.Reason)
		}
	}
	for _, c := range r.Changes {
		var subjects []string
		for _, s := range c.Subjects {
			subjects = append(subjects, s.Name+"@"+s.Scope)
		}
		what := strings.Trim(c.APIGroup+"/"+c.Resource+"/"+c.ResourceName, "/") + c.NonResourceURL
		if c.Effective {
			fmt.Fprintf(&out, "%s %s %s %s %v %s %s\n", c.Direction, c.Verb, what, c.Role, subjects, c.Origin, c.Witness.Text)
		}
	}
	for _, f := range r.Findings {
		if f.New {
			fmt.Fprintf(&out, "%s %s %s\n", f.Level, f.Rule, f.Start())
		}
	}
	return out.String()
}
