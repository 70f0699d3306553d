package credentials

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// variableReference matches a value that only names a property or an environment variable.
var variableReference = regexp.MustCompile(`^\$\{[\w.-]+\}$`)

// xmlElement is an element without its attributes and comments, which Maven's settings do not need.
type xmlElement struct {
	XMLName  xml.Name
	Text     string       `xml:",chardata"`
	Children []xmlElement `xml:",any"`
}

// FilterMavenSettings returns a settings.xml without credentials, comments and proxies.
// A sandbox can reach only Paddock's proxy.
func FilterMavenSettings(text string) string {
	if text == "" {
		return ""
	}
	settings, err := parseMavenSettings(text)
	if err != nil {
		return describeInvalidXML(err)
	}
	settings.removeCredentials()
	filtered, err := xml.MarshalIndent(settings, "", "  ")
	if err != nil {
		return describeInvalidXML(err)
	}
	return string(filtered) + "\n"
}

// describeInvalidXML returns a text that is not XML, so that Maven fails as it does outside instead of
// using the public repository. It omits the message of err, which may quote a credential.
func describeInvalidXML(err error) string {
	location := "its encoding"
	if syntaxError, isSyntaxError := errors.AsType[*xml.SyntaxError](err); isSyntaxError {
		location = "line " + strconv.Itoa(syntaxError.Line)
	}
	return "paddock: cannot remove the passwords from this file: it is not valid XML\n  correct " + location + " outside the sandbox\n"
}

// ParseMavenRepository returns the localRepository of a settings.xml, or "" if it has none.
func ParseMavenRepository(text string) string {
	settings, _ := parseMavenSettings(text)
	for _, child := range settings.Children {
		if child.XMLName.Local == "localRepository" {
			return strings.TrimSpace(child.Text)
		}
	}
	return ""
}

func parseMavenSettings(text string) (xmlElement, error) {
	var settings xmlElement
	decoded := decodeByteOrderMark(text)
	decoder := xml.NewDecoder(strings.NewReader(decoded))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if decoded != text || strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	err := decoder.Decode(&settings)
	return settings, err
}

// decodeByteOrderMark converts text to UTF-8 if it starts with a byte order mark.
func decodeByteOrderMark(text string) string {
	decoded, _, _ := transform.String(unicode.BOMOverride(transform.Nop), text)
	return decoded
}

func (e *xmlElement) removeCredentials() {
	e.XMLName.Space = ""
	e.Text = removeURLCredentials(strings.TrimSpace(e.Text))
	for index := range e.Children {
		e.Children[index].removeCredentials()
	}
	e.Children = slices.DeleteFunc(e.Children, func(child xmlElement) bool {
		switch name := child.XMLName.Local; name {
		case "proxies":
			return true
		case "httpHeaders", "headers":
			// A header of any name can carry a token.
			return slices.ContainsFunc(child.Children, xmlElement.hasLiteralValue)
		default:
			return isSecretProperty(name, child.Text)
		}
	})
}

func (e xmlElement) hasLiteralValue() bool {
	return slices.ContainsFunc(e.Children, func(child xmlElement) bool {
		return child.XMLName.Local == "value" && !variableReference.MatchString(strings.TrimPrefix(child.Text, "Bearer "))
	})
}
