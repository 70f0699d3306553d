// Package toolenv configures development tools for a sandbox: the proxy, writable caches, and settings without credentials.
package toolenv

import (
	"os"
	"path/filepath"

	"paddock/engine/credentials"
)

// The names of the caches that need more than a variable.
const (
	pnpmStore       = "pnpm-store"
	cargoRegistry   = "cargo/registry"
	cargoGit        = "cargo/git"
	mavenRepository = "maven/repository"
	browsers        = "ms-playwright"
)

// cacheVariables maps each variable to the name of a cache, which is its path in the private cache directory.
var cacheVariables = [...]struct{ variable, name string }{
	{"XDG_CACHE_HOME", ""},
	{"npm_config_cache", "npm"},
	{"NPM_CONFIG_CACHE", "npm"},
	{"YARN_CACHE_FOLDER", "yarn"},
	{"YARN_GLOBAL_FOLDER", "yarn-berry"},
	{"pnpm_config_store_dir", pnpmStore},
	{"pnpm_config_cache_dir", "pnpm"},
	{"pnpm_config_state_dir", "pnpm-state"},
	{"BUN_INSTALL_CACHE_DIR", "bun"},
	{"DENO_DIR", "deno"},
	{"PIP_CACHE_DIR", "pip"},
	{"UV_CACHE_DIR", "uv"},
	{"CARGO_HOME", "cargo"},
	{"CARGO_INSTALL_ROOT", "cargo"},
	{"GOCACHE", "go-build"},
	{"GOPATH", "go"},
	{"GOMODCACHE", "go/pkg/mod"},
	{"GRADLE_USER_HOME", "gradle"},
	{"MAVEN_USER_HOME", "maven"}, // only the Maven wrapper reads it
	{"CCACHE_DIR", "ccache"},
}

// ListCacheVariables returns the variables that point each tool at a cache in cacheDir.
// MAVEN_OPTS extends this process's value, unless that contains a credential.
func ListCacheVariables(cacheDir string) []string {
	env := environment(credentials.FilterEnv([]string{"MAVEN_OPTS=" + os.Getenv("MAVEN_OPTS")}, nil))
	env.setCacheVariables(func(name string) string { return filepath.Join(cacheDir, name) })
	env.extend("MAVEN_OPTS", "-Dmaven.repo.local="+filepath.Join(cacheDir, mavenRepository))
	return env.deduplicate()
}

func (e *environment) setCacheVariables(locate func(name string) string) {
	for _, cache := range cacheVariables {
		e.set(locate(cache.name), cache.variable)
	}
	// A hard link cannot cross mounts, and uv warns about each attempt.
	if e.get("UV_LINK_MODE") == "" {
		e.set("copy", "UV_LINK_MODE")
	}
}
