package permission

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxCommand bounds the parser's work. Claude Code asks about longer commands too.
const maxCommand = 10_000

// script is what a command line would run and touch.
type script struct {
	commands      []command
	reads, writes []string // redirected files
	// opaque, if set, says why it cannot be known in full before it runs.
	opaque string
	nested bool // it holds a substitution
	// isSimple is set if it can run nothing but its commands, with their own PATH and arguments.
	isSimple bool
}

// command is one simple command.
type command struct {
	assigned []string // the variables set for it, as NAME=value
	written  []string // its words as they are typed
	args     []string // and without their quoting
	piped    bool     // it reads another command's output
}

func parseScript(line, home string) script {
	if len(line) > maxCommand {
		return script{opaque: "it is too long to check"}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return script{opaque: "it is not valid shell: " + err.Error()}
	}
	p := &scriptParser{line: line, known: map[string]string{"HOME": home}}
	syntax.Walk(file, p.visit)
	p.isSimple = !strings.ContainsAny(line, "\r\x00") && hasOnlySimpleCommands(file)
	return p.script
}

// hasOnlySimpleCommands lists the syntax that is safe. Arithmetic, tests, loops and bare assignments can all run a command or change PATH.
func hasOnlySimpleCommands(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		isSimple := true
		switch node := node.(type) {
		case *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.CallExpr:
			isSimple = len(node.Args) > 0
		case *syntax.Assign:
			isSimple = node.Index == nil && node.Array == nil
		case *syntax.ParamExp:
			isSimple = node.Short
		case *syntax.Redirect:
			isSimple = node.N == nil || !strings.HasPrefix(node.N.Value, "{") // {NAME}> assigns to NAME
		default:
			isSimple = false
		}
		if !isSimple {
			return false
		}
	}
	return true
}

type scriptParser struct {
	script
	line  string
	known map[string]string
	piped []syntax.Command
}

func (p *scriptParser) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.CallExpr:
		p.call(n)
	case *syntax.BinaryCmd:
		if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
			p.piped = append(p.piped, n.Y.Cmd)
		}
	case *syntax.DeclClause:
		words := strings.Fields(p.source(n))
		p.commands = append(p.commands, command{written: words, args: words})
	case *syntax.Redirect:
		p.redirect(n)
	case *syntax.WordIter:
		p.known[n.Name.Value] = "item"
	case *syntax.ParamExp:
		if _, known := p.known[p.source(n.Param)]; !known || n.Exp != nil || n.Repl != nil {
			p.opaque = "a variable's value is not known before it runs"
		}
	case *syntax.CmdSubst, *syntax.ProcSubst:
		p.opaque, p.nested = "a nested command's output is not known before it runs", true
	case *syntax.Subshell, *syntax.Block, *syntax.FuncDecl, *syntax.ArithmCmd, *syntax.CaseClause:
		p.opaque = "a group of commands is not checked part by part"
	case *syntax.Stmt:
		if n.Background {
			p.opaque = "it goes on in the background"
		}
	}
	return true
}

func (p *scriptParser) source(node syntax.Node) string {
	if literal, isLiteral := node.(*syntax.Lit); isLiteral && literal == nil {
		return ""
	}
	return p.line[min(int(node.Pos().Offset()), len(p.line)):min(int(node.End().Offset()), len(p.line))]
}

// value expands a word that holds only quoting and known variables, and gives any other as typed.
func (p *scriptParser) value(word *syntax.Word) string {
	plain := true
	syntax.Walk(word, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.ParamExp:
			plain = plain && n.Short && p.known[p.source(n.Param)] != ""
		default:
			plain = false
		}
		return plain
	})
	if syntax.SplitBraces(new(*word)) {
		p.opaque, plain = "braces expand to other words", false
	}
	if plain {
		fields, err := expand.Fields(&expand.Config{Env: expand.FuncEnviron(func(name string) string { return p.known[name] })}, word)
		if err == nil {
			return strings.Join(fields, " ")
		}
	}
	return p.source(word)
}

func (p *scriptParser) call(call *syntax.CallExpr) {
	c := command{piped: slices.Contains(p.piped, syntax.Command(call))}
	for _, assign := range call.Assigns {
		c.assigned = append(c.assigned, p.source(assign))
		if len(call.Args) == 0 && assign.Value != nil {
			if value := p.value(assign.Value); len(value) <= maxCommand {
				p.known[p.source(assign.Name)] = value
			}
		}
	}
	for _, word := range call.Args {
		c.written, c.args = append(c.written, p.source(word)), append(c.args, p.value(word))
	}
	if len(c.args) > 0 {
		p.commands = append(p.commands, c)
	}
}

func (p *scriptParser) redirect(r *syntax.Redirect) {
	switch target := p.value(r.Word); {
	case target == "/dev/null", r.Op == syntax.Hdoc, r.Op == syntax.DashHdoc, r.Op == syntax.WordHdoc:
	case (r.Op == syntax.DplOut || r.Op == syntax.DplIn) && strings.Trim(target, "0123456789-") == "":
	case r.Op == syntax.RdrIn:
		p.reads = append(p.reads, target)
	default:
		p.writes = append(p.writes, target)
	}
}

// Wrappers run their arguments as a command. The harmless ones change nothing about what it does.
var (
	harmlessWrappers = []string{"timeout", "time", "nice", "nohup", "stdbuf", "command"}
	otherWrappers    = []string{"env", "exec", "xargs", "sudo", "doas", "builtin", "setsid", "watch", "ionice"}
	// wrapperValues are the options of each wrapper that take the next word.
	wrapperValues = map[string]string{
		"timeout": "-s -k --signal --kill-after", "nice": "-n --adjustment", "stdbuf": "-i -o -e", "env": "-u -C",
		"xargs": "-n -I -P -L -d -a -s", "sudo": "-u -g", "doas": "-u", "watch": "-n", "ionice": "-c -n",
	}
)

// unwrapped removes the first word and its options, if it is one of wrappers.
func (c command) unwrapped(wrappers ...[]string) (command, bool) {
	name := c.args[0]
	if !slices.ContainsFunc(wrappers, func(names []string) bool { return slices.Contains(names, name) }) {
		return c, false
	}
	at := 1
	for ; at < len(c.args) && (strings.HasPrefix(c.args[at], "-") || name == "env" && strings.Contains(c.args[at], "=")); at++ {
		if name == "command" {
			return c, false // -v and -V only look a name up
		}
		if slices.Contains(strings.Fields(wrapperValues[name]), c.args[at]) {
			at++
		}
	}
	if name == "timeout" {
		at++
	}
	if at >= len(c.args) {
		return c, false
	}
	return command{c.assigned, c.written[at:], c.args[at:], c.piped}, true
}

// core is the command inside any harmless wrappers.
func (c command) core() command {
	for more := true; more; {
		c, more = c.unwrapped(harmlessWrappers)
	}
	return c
}

// disguises lists the spellings that a deny or ask rule is tried against.
func (c command) disguises() []string {
	var all []string
	for more := true; more; c, more = c.unwrapped(harmlessWrappers, otherWrappers) {
		text := strings.Join(c.args, " ")
		all = append(all, strings.Join(c.written, " "), text, path.Base(c.args[0])+text[len(c.args[0]):])
	}
	return slices.Compact(all)
}

// plain returns the text that an allow rule must match, unless a variable could change what the command does.
func (c command) plain() (string, bool) {
	harmless := strings.Fields("CI NODE_ENV LANG LANGUAGE LC_ALL LC_CTYPE LC_TIME TZ TERM COLORTERM NO_COLOR FORCE_COLOR " +
		"GOOS GOARCH CGO_ENABLED GO111MODULE GOEXPERIMENT RUST_LOG RUST_BACKTRACE PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE")
	return strings.Join(c.core().written, " "), !slices.ContainsFunc(c.assigned, func(assignment string) bool {
		name, _, _ := strings.Cut(assignment, "=")
		return !slices.Contains(harmless, name)
	})
}
