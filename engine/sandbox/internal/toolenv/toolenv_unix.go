//go:build unix

package toolenv

import (
	_ "embed"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/credentials"
	"paddock/engine/safefile"
	"paddock/engine/sandbox/internal/plan"
)

//go:embed fetch.cjs
var nodeFetch string

// Locations are paths and addresses as a sandbox sees them.
type Locations struct {
	ProxyAddress string
	TempDir      string
	// SupportDir receives the generated configuration files.
	SupportDir string
	// MountedCaches are writable at their host paths. The writes do not reach the host.
	MountedCaches []HostCache
}

// Setup is the variables and files that a sandbox is given.
type Setup struct {
	Env   []string
	Files []string // as in stage.Spec
}

// builder accumulates a Setup.
type builder struct {
	environment
	supportDir string
	files      []string
}

func (b *builder) addFile(name, content string) (path string) {
	path = filepath.Join(b.supportDir, name)
	b.files = append(b.files, path, content)
	return path
}

// Build returns the Setup for the sandbox that p describes.
func Build(p *plan.Plan, locations Locations) Setup {
	b := &builder{environment: slices.Clone(p.Env), supportDir: locations.SupportDir}
	b.set("1", "PADDOCK_SANDBOX")
	b.set(p.Dir, "PWD")
	b.set(locations.TempDir, "TMPDIR", "TMP", "TEMP", "CLAUDE_CODE_TMPDIR")
	b.configureNpm(p)
	b.useCaches(p, locations.MountedCaches)
	b.useProxy(locations.ProxyAddress)
	b.configureSSH(p, locations.ProxyAddress)
	return Setup{Env: b.deduplicate(), Files: b.files}
}

func (b *builder) useProxy(address string) {
	host, port, _ := net.SplitHostPort(address)
	b.set("http://"+address, "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy",
		"npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "CARGO_HTTP_PROXY")
	b.set("localhost,127.0.0.1,::1", "NO_PROXY", "no_proxy", "npm_config_noproxy")
	b.set("1", "NODE_USE_ENV_PROXY")
	b.extend("NODE_OPTIONS", `--require "`+b.addFile("fetch.cjs", nodeFetch)+`"`)
	b.extend("JAVA_TOOL_OPTIONS", "-Djava.net.preferIPv4Stack=true -Dhttp.proxyHost="+host+" -Dhttp.proxyPort="+port+" -Dhttps.proxyHost="+host+" -Dhttps.proxyPort="+port)
	// Maven 3.9 and Maven 4 ignore those properties unless these are set.
	b.addJavaProperty("aether.connector.http.useSystemProperties", "true")
	b.addJavaProperty("aether.transport.apache.useSystemProperties", "true")
}

func (b *builder) addJavaProperty(name, value string) {
	// The JVM splits the variable at white space and removes quotes, as a shell does, but has no escape character.
	b.extend("JAVA_TOOL_OPTIONS", "-D"+name+`="`+strings.ReplaceAll(value, `"`, `"'"'"`)+`"`)
}

// configureNpm substitutes a copy without credentials for a hidden .npmrc.
func (b *builder) configureNpm(p *plan.Plan) {
	npmrc := locateNpmrc(p)
	if at := p.Resolve(npmrc); at.Info != nil && !p.At(at.Path).Visible() && (at.Links == nil || !p.IsReplaceable(npmrc)) {
		text, _ := safefile.ReadSmall(npmrc)
		b.set(b.addFile("npmrc", credentials.FilterNpmrc(text, b.get)), "NPM_CONFIG_USERCONFIG", "npm_config_userconfig")
	}
}
