package credentials

import (
	"cmp"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// nodeVariable adds to Node's own list, which is much faster than loading a whole bundle.
const nodeVariable = "NODE_EXTRA_CA_CERTS"

// ListCertificateVariables returns the variables that name a file of certificate authorities.
func ListCertificateVariables() []string {
	return []string{
		nodeVariable, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE",
		"PIP_CERT", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT", "npm_config_cafile",
	}
}

// WriteCertificateBundles writes into dir the authorities that the user trusts, plus
// the PEM certificate authority. It returns the variables that name the bundles.
func WriteCertificateBundles(dir string, authority []byte) (env []string, err error) {
	nodeBundle := filepath.Join(dir, "node.pem")
	fullBundle := filepath.Join(dir, "all.pem")
	sources := []string{cmp.Or(os.Getenv("SSL_CERT_FILE"), findSystemBundle()), findNpmBundle()}
	for _, variable := range ListCertificateVariables() {
		sources = append(sources, os.Getenv(variable))
		if variable == nodeVariable {
			env = append(env, variable+"="+nodeBundle)
		} else {
			env = append(env, variable+"="+fullBundle)
		}
	}
	return env, errors.Join(writeBundle(nodeBundle, authority, []string{os.Getenv(nodeVariable)}), writeBundle(fullBundle, authority, sources))
}

// writeBundle copies only certificates, since a user's file may hold a key too.
func writeBundle(path string, authority []byte, sources []string) error {
	bundle := slices.Clone(authority)
	slices.Sort(sources)
	for _, source := range slices.Compact(sources) {
		data, _ := os.ReadFile(source)
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				bundle = append(bundle, pem.EncodeToMemory(block)...)
			}
		}
	}
	return os.WriteFile(path, bundle, 0o600)
}

// findNpmBundle returns the user's own cafile, which npm would trust alone, and which the sandbox's bundle replaces.
func findNpmBundle() string {
	home, _ := os.UserHomeDir()
	npmrc, _ := os.ReadFile(cmp.Or(os.Getenv("NPM_CONFIG_USERCONFIG"), filepath.Join(home, ".npmrc")))
	file := ""
	for line := range strings.Lines(string(npmrc)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "cafile" {
			file = strings.Trim(value, "\"' \t\r\n")
		}
	}
	if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
		file = filepath.Join(home, rest)
	}
	return cmp.Or(os.Getenv("NPM_CONFIG_CAFILE"), file)
}

func findSystemBundle() string {
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt", // Debian, Arch
		"/etc/pki/tls/certs/ca-bundle.crt",   // Fedora
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"/etc/ssl/ca-bundle.pem", // openSUSE
	} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return "/etc/ssl/cert.pem" // macOS, Alpine
}
