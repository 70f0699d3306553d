// Package settings reads, merges and edits Claude Code's settings files.
package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// Limits on a settings file, far above real use.
const (
	MaxSize  = 16 << 20
	MaxDepth = 200
)

const byteOrderMark = "\ufeff"

// Document is one settings file, byte for byte. Keys are dotted paths, such as
// "sandbox.network.allowedDomains".
type Document struct {
	path string
	bom  string
	text []byte
	root *hujson.Value // nil for a blank file
}

// InvalidError reports a file that cannot be used. Claude Code ignores it as a whole, unless it is only Garbled.
type InvalidError struct {
	File         string
	Line, Column int
	Problem      string
	Garbled      bool
}

func (e *InvalidError) Error() string {
	effect := "Claude Code ignores this whole file, so a sandbox that it turns on is off until you mend it"
	if e.Garbled {
		effect = "Claude Code misreads it too, so this rule does not hold until you mend it"
	}
	return fmt.Sprintf("%s:%d:%d: %s\n  %s", e.File, e.Line, e.Column, e.Problem, effect)
}

// FileOf returns the invalid file that err is about, or "".
func FileOf(err error) string {
	var invalid *InvalidError
	if errors.As(err, &invalid) {
		return invalid.File
	}
	return ""
}

// Parse accepts what Claude Code accepts: strict JSON or a blank file, with or without a BOM.
func Parse(path string, data []byte) (*Document, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is larger than %d MB: move what is not a setting out of it", path, MaxSize>>20)
	}
	d := &Document{path: path}
	text, hasBOM := bytes.CutPrefix(data, []byte(byteOrderMark))
	if hasBOM {
		d.bom = byteOrderMark
	}
	if err := d.load(text); err != nil {
		return nil, err
	}
	return d, d.validate()
}

func (d *Document) load(text []byte) error {
	d.text, d.root = text, nil
	if len(bytes.Trim(text, whitespace)) == 0 {
		return nil
	}
	if tooDeep(text) {
		return fmt.Errorf("%s is nested more than %d levels deep: flatten it", d.path, MaxDepth)
	}
	if !json.Valid(text) {
		return d.syntaxError()
	}
	root, err := hujson.Parse(text)
	d.root = &root
	return err
}

func tooDeep(text []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= MaxDepth; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == '{' || c == '['):
			depth++
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return depth > MaxDepth
}

func (d *Document) syntaxError() error {
	err := json.Unmarshal(d.text, new(json.RawMessage))
	syntax, isSyntaxError := errors.AsType[*json.SyntaxError](err)
	if !isSyntaxError {
		return err
	}
	problem := syntax.Error()
	// Offset follows the invalid character, which may be several bytes long.
	_, width := utf8.DecodeLastRune(d.text[:syntax.Offset])
	at := int(syntax.Offset) - width
	before := bytes.TrimRight(d.text[:at], whitespace)
	switch c := d.text[at]; {
	case bytes.IndexByte(d.text, 0) >= 0:
		problem = "this is not UTF-8 text (UTF-16, perhaps): save it as UTF-8"
	case strings.Contains(problem, "unexpected end"):
		problem = "the file ends before its JSON does"
	case c == '/':
		problem = "comments are not allowed: remove this one"
	case (c == '}' || c == ']') && bytes.HasSuffix(before, []byte(",")):
		at, problem = len(before)-1, "a trailing comma is not allowed: remove it"
	case c >= utf8.RuneSelf:
		r, _ := utf8.DecodeRune(d.text[at:])
		problem = fmt.Sprintf("%q (%U) is not JSON: use plain quotes and spaces", r, r)
	}
	return d.invalid(at, problem)
}

func (d *Document) invalid(offset int, problem string) error {
	line, column := d.position(offset)
	return &InvalidError{File: d.path, Line: line, Column: column, Problem: problem}
}

func (d *Document) position(offset int) (line, column int) {
	before := d.text[:offset]
	return 1 + bytes.Count(before, []byte("\n")), 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
}

// Bytes is the file's content.
func (d *Document) Bytes() []byte { return append([]byte(d.bom), d.text...) }

// Raw returns the JSON text of key, or "" if it is absent. The empty key is the whole file.
func (d *Document) Raw(key string) string {
	if value := d.find(key); value != nil {
		return d.raw(value)
	}
	return ""
}

// GetString returns the value of key, or "" if it is absent or not a string.
func (d *Document) GetString(key string) string {
	value := d.find(key)
	if value == nil {
		return ""
	}
	text, _ := stringOf(value)
	return text
}

// Items returns the JSON text of each item of a list.
func (d *Document) Items(key string) []string {
	var items []string
	for _, item := range elements(d.find(key)) {
		items = append(items, d.raw(&item))
	}
	return items
}

func (d *Document) raw(value *hujson.Value) string {
	return string(d.text[value.StartOffset:value.EndOffset])
}

func (d *Document) find(key string) *hujson.Value {
	value := d.root
	if key == "" {
		return value
	}
	for name := range strings.SplitSeq(key, ".") {
		index := memberIndex(value, name)
		if index < 0 {
			return nil
		}
		value = &members(value)[index].Value
	}
	return value
}

// memberIndex finds the last member with that name, as JavaScript does.
func memberIndex(object *hujson.Value, name string) int {
	list := members(object)
	for i := len(list) - 1; i >= 0; i-- {
		if text, _ := stringOf(&list[i].Name); text == name {
			return i
		}
	}
	return -1
}

func members(value *hujson.Value) []hujson.ObjectMember {
	if value == nil || value.Value.Kind() != '{' {
		return nil
	}
	return value.Value.(*hujson.Object).Members
}

func elements(value *hujson.Value) []hujson.Value {
	if value == nil || value.Value.Kind() != '[' {
		return nil
	}
	return value.Value.(*hujson.Array).Elements
}

func stringOf(value *hujson.Value) (string, bool) {
	if value.Value.Kind() != '"' {
		return "", false
	}
	literal := value.Value.(hujson.Literal)
	if bytes.IndexByte(literal, '\\') < 0 {
		return string(literal[1 : len(literal)-1]), true
	}
	return literal.String(), true
}
