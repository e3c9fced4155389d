package gotmpl

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Fault is an error of executing a program, in the terms of the source.
type Fault struct {
	At      object.Origin // empty if no line of the repository is known
	Node    parse.Node    // the action that failed, or the command that refused; may be nil
	Message string
	Refused bool   // by `fail` or `required`
	Missing string // the helper that is not defined, if that is the cause
}

var (
	missingHelper = regexp.MustCompile(`(?:no template|template) ("(?:[^"\\]|\\.)*") (?:associated with template|not defined)`)
	failedCall    = regexp.MustCompile(`(?s)^executing "(?:[^"\\]|\\.)*" at <(.*?)>: (.*)`)
)

// Explain reads the error that Helm gave for the program, which it knew as the file name.
func (p *Program) Explain(err error, name string) Fault {
	if _, refusal, message := p.marks.cut(err.Error()); refusal != nil {
		fault := Fault{Node: refusal.node, Message: strings.TrimSpace(message), Refused: true}
		if !refusal.file.Packed {
			fault.At = refusal.file.Origin(refusal.node.Position())
		}
		return fault
	}

	// The error lists the calls from the outside in, each with its position.
	fault := Fault{Message: err.Error()}
	position := regexp.MustCompile(regexp.QuoteMeta(name) + `:(\d+):(\d+): `)
	for _, match := range position.FindAllStringSubmatchIndex(err.Error(), -1) {
		line, _ := strconv.Atoi(err.Error()[match[2]:match[3]])
		column, _ := strconv.Atoi(err.Error()[match[4]:match[5]])
		if s, found := p.siteAt(line, column); found {
			fault.Node, fault.Message = s.node, err.Error()[match[1]:]
			if !s.file.Packed {
				fault.At = s.file.Origin(s.node.Position())
			}
		}
	}
	fault.Message = strings.ReplaceAll(fault.Message, secret, "")
	if match := missingHelper.FindStringSubmatch(fault.Message); match != nil {
		fault.Missing, _ = strconv.Unquote(match[1])
		fault.Message = "no template defines the helper " + match[1]
	} else if match := failedCall.FindStringSubmatch(fault.Message); match != nil {
		// Go names only the last part of a longer expression, which says nothing unless it is a path. Some calls are in our words.
		if fault.Message = match[2]; !strings.HasPrefix(match[1], `"`) && !strings.HasPrefix(match[1], "tpl ") && !strings.Contains(match[1], durationText) {
			fault.Message = match[1] + ": " + match[2]
		}
	}
	return fault
}

func (p *Program) siteAt(line, column int) (site, bool) {
	offset := column
	for text := range strings.Lines(p.text.String()) {
		if line--; line == 0 {
			break
		}
		offset += len(text)
	}
	i, _ := slices.BinarySearchFunc(p.sites, offset, func(s site, offset int) int { return s.offset - offset })
	if i == 0 {
		return site{}, false
	}
	return p.sites[i-1], true
}
