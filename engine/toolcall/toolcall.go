// Package toolcall parses the script that Claude Code passes to the shell prefix for a Bash or Monitor call.
//
// The script sets up the shell, and ends with: && eval 'COMMAND' < /dev/null && pwd -P >| CWD_FILE
package toolcall

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// cwdClause follows the quoted command, so no command text can remove it.
const cwdClause = " && pwd -P >| "

// IsScript reports whether text is a tool call's script, as opposed to the bare command of a hook or an MCP server.
func IsScript(text string) bool { return strings.Contains(text, cwdClause) }

// Script is a tool call's script.
type Script struct {
	// Body is the script without the clause that saves the working directory.
	Body string
	// CwdFile is where Claude Code reads the working directory afterwards, or "" if Body is the whole script.
	CwdFile string
}

// Split separates the last clause of text, if it has the expected form.
func Split(text string) Script {
	body, target, found := strings.CutLast(text, cwdClause)
	if !found {
		return Script{Body: text}
	}
	words, isLiteral := ParseWords(target)
	if !isLiteral || len(words) != 1 {
		return Script{Body: text}
	}
	return Script{Body: body, CwdFile: words[0]}
}

// WithCwdFile returns the whole script, with the working directory saved to path.
func (s Script) WithCwdFile(path string) string {
	if s.CwdFile == "" {
		return s.Body
	}
	return s.Body + cwdClause + Quote(path)
}

// ParseCommand returns the command as the model wrote it. found is false if Body does not end with the eval of one literal.
func (s Script) ParseCommand() (command string, found bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(s.Body), "")
	// The parser drops a carriage return before a newline, and the shell does not.
	if err != nil || s.CwdFile == "" || len(file.Stmts) == 0 || strings.ContainsAny(s.Body, "\r\x00") {
		return "", false
	}
	last := file.Stmts[len(file.Stmts)-1]
	if list, isList := last.Cmd.(*syntax.BinaryCmd); isList && list.Op == syntax.AndStmt && !last.Background {
		last = list.Y
	}
	words, isLiteral := expandLiteralCall(last)
	if !isLiteral || len(words) != 2 || words[0] != "eval" {
		return "", false
	}
	return words[1], true
}

// ParseWords returns the words of text if it is one simple command with no expansion or redirection.
func ParseWords(text string) (words []string, isLiteral bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil || len(file.Stmts) != 1 || len(file.Stmts[0].Redirs) > 0 || strings.ContainsAny(text, "\r\x00") {
		return nil, false
	}
	return expandLiteralCall(file.Stmts[0])
}

func expandLiteralCall(statement *syntax.Stmt) (words []string, isLiteral bool) {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns) > 0 || statement.Background || statement.Negated {
		return nil, false
	}
	for _, word := range call.Args {
		for node := range syntax.Preorder(word) {
			switch node := node.(type) {
			case *syntax.Word, *syntax.Lit, *syntax.DblQuoted:
			case *syntax.SglQuoted:
				if node.Dollar {
					return nil, false
				}
			default:
				return nil, false
			}
		}
		for _, part := range word.Parts {
			if unquoted, isUnquoted := part.(*syntax.Lit); isUnquoted && strings.ContainsAny(unquoted.Value, "*?[{~") {
				return nil, false
			}
		}
		fields, err := expand.Fields(&expand.Config{}, word)
		if err != nil || len(fields) != 1 {
			return nil, false
		}
		words = append(words, fields[0])
	}
	return words, true
}

// Quote returns text as one shell word.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'" }
