//go:build unix

package toolenv

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"paddock/engine/credentials"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
	"paddock/engine/sandbox/internal/plan"
)

// HostCache is a directory in which a tool caches downloads or build results outside the sandbox.
type HostCache struct {
	Name string
	// Path is as the tool spells it, and RealPath has no symbolic links.
	Path, RealPath string
	Info           fs.FileInfo
}

// NeedsHostPath reports whether the tool records the cache's path in the project, and fails if the path changes.
func (c HostCache) NeedsHostPath() bool { return c.Name == pnpmStore }

// ListHostCaches returns the host's caches that a back end may cover with a writable mount:
// those that exist, that p makes read-only, and that contain no path with a rule of its own.
func ListHostCaches(p *plan.Plan) []HostCache {
	locations := locateHostCaches(p)
	regions := slices.Collect(maps.Keys(p.Layout))
	var caches []HostCache
	for _, name := range slices.Sorted(maps.Keys(locations)) {
		path := filepath.Clean(locations[name])
		if !filepath.IsAbs(path) {
			continue
		}
		resolved := p.Resolve(path)
		isInside := func(region string) bool { return region != resolved.Path && paths.Within(region, resolved.Path) }
		overlaps := func(other HostCache) bool {
			return paths.Within(other.RealPath, resolved.Path) || paths.Within(resolved.Path, other.RealPath)
		}
		if p.At(resolved.Path).Effect != policy.Readable || plan.IsKernelPath(resolved.Path) || !isStableAndVisible(p, resolved) {
			continue
		}
		cache := HostCache{Name: name, Path: path, RealPath: resolved.Path, Info: resolved.Info}
		if cache.Info != nil && cache.Info.IsDir() && !slices.ContainsFunc(regions, isInside) && !slices.ContainsFunc(caches, overlaps) {
			caches = append(caches, cache)
		}
	}
	return caches
}

// isStableAndVisible reports whether the sandbox can follow each link in resolved, and can replace none.
func isStableAndVisible(p *plan.Plan, resolved plan.ResolvedPath) bool {
	for link := range resolved.Links {
		if p.IsReplaceable(link) || !p.At(link).Visible() {
			return false
		}
	}
	return true
}

// CreatePnpmStore creates pnpm's default store as an empty mount point, if pnpm is installed and the project
// has a package.json. A first install inside then records the path that pnpm uses outside. Call it before plan.New.
func CreatePnpmStore(request plan.Request) {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	store := locateDefaultPnpmStore(request)
	if request.PathBased || !filepath.IsAbs(store) || exists(store) || !exists(filepath.Join(request.Dir, "package.json")) {
		return
	}
	searchPath := filepath.SplitList(environment(request.Env).get("PATH"))
	if slices.ContainsFunc(searchPath, func(dir string) bool { return exists(filepath.Join(dir, "pnpm")) }) {
		_ = os.MkdirAll(store, 0o755)
	}
}

func locateDefaultPnpmStore(request plan.Request) string {
	get := environment(request.Env).get
	dataHome := cmp.Or(get("XDG_DATA_HOME"), request.Dirs.Home+"/.local/share")
	return cmp.Or(get("PNPM_HOME"), dataHome+"/pnpm") + "/store"
}

// locateHostCaches maps the name of each cache to the path that its tool uses outside.
func locateHostCaches(p *plan.Plan) map[string]string {
	get := environment(p.Env).get
	home := p.Dirs.Home
	xdgCache := cmp.Or(get("XDG_CACHE_HOME"), home+"/.cache")
	configHome := filepath.Dir(p.Dirs.Config)
	berryHome := home + "/.yarn/berry"
	if dataHome := get("XDG_DATA_HOME"); dataHome != "" {
		berryHome = dataHome + "/yarn/berry"
	}

	goSettings := readSettings(p, cmp.Or(get("GOENV"), configHome+"/go/env"), "=")
	getGo := func(name string) string { return cmp.Or(get(name), goSettings[name]) }
	goPath, _, _ := strings.Cut(cmp.Or(getGo("GOPATH"), home+"/go"), ":")
	npmSettings := readSettings(p, locateNpmrc(p), "=")
	pnpmSettings := readSettings(p, configHome+"/pnpm/config.yaml", ":")
	mavenSettings, _ := safefile.ReadSmall(home + "/.m2/settings.xml")
	mavenPath := strings.ReplaceAll(credentials.ParseMavenRepository(mavenSettings), "${user.home}", home)
	return map[string]string{
		"go/pkg/mod":    cmp.Or(getGo("GOMODCACHE"), goPath+"/pkg/mod"),
		"go-build":      cmp.Or(getGo("GOCACHE"), xdgCache+"/go-build"),
		"npm":           cmp.Or(get("npm_config_cache"), get("NPM_CONFIG_CACHE"), npmSettings["cache"], home+"/.npm"),
		pnpmStore:       cmp.Or(get("pnpm_config_store_dir"), get("PNPM_CONFIG_STORE_DIR"), pnpmSettings["storeDir"], locateDefaultPnpmStore(p.Request)),
		"pnpm":          cmp.Or(get("pnpm_config_cache_dir"), pnpmSettings["cacheDir"], xdgCache+"/pnpm"),
		"yarn":          cmp.Or(get("YARN_CACHE_FOLDER"), xdgCache+"/yarn"),
		"yarn-berry":    cmp.Or(get("YARN_GLOBAL_FOLDER"), berryHome),
		"bun":           cmp.Or(get("BUN_INSTALL_CACHE_DIR"), cmp.Or(get("BUN_INSTALL"), home+"/.bun")+"/install/cache"),
		"pip":           cmp.Or(get("PIP_CACHE_DIR"), xdgCache+"/pip"),
		"uv":            cmp.Or(get("UV_CACHE_DIR"), xdgCache+"/uv"),
		cargoRegistry:   locateCargoHome(p) + "/registry",
		cargoGit:        locateCargoHome(p) + "/git",
		mavenRepository: cmp.Or(mavenPath, home+"/.m2/repository"),
		browsers:        locateBrowsers(p),
	}
}

func locateNpmrc(p *plan.Plan) string {
	get := environment(p.Env).get
	return paths.AbsFrom(p.Dir, cmp.Or(get("npm_config_userconfig"), get("NPM_CONFIG_USERCONFIG"), p.Dirs.Home+"/.npmrc"))
}

func locateCargoHome(p *plan.Plan) string {
	return paths.AbsFrom(p.Dir, cmp.Or(environment(p.Env).get("CARGO_HOME"), p.Dirs.Home+"/.cargo"))
}

// locateBrowsers returns Playwright's directory, or "0" if the user keeps browsers in node_modules.
func locateBrowsers(p *plan.Plan) string {
	get := environment(p.Env).get
	cacheHome := cmp.Or(get("XDG_CACHE_HOME"), p.Dirs.Home+"/.cache")
	if runtime.GOOS == "darwin" {
		cacheHome = p.Dirs.Home + "/Library/Caches"
	}
	return cmp.Or(get("PLAYWRIGHT_BROWSERS_PATH"), filepath.Join(cacheHome, browsers))
}

// readSettings returns the settings of a file that no sandbox can have written, with "~/" expanded.
func readSettings(p *plan.Plan, path, separator string) map[string]string {
	if !filepath.IsAbs(path) || p.IsReplaceable(path) {
		return nil
	}
	text, _ := safefile.ReadSmall(path)
	settings := map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		name, value, _ := strings.Cut(line, separator)
		value, _, _ = strings.Cut(value, " #")
		value = strings.Trim(value, " \t\r\n\"'")
		if rest, isInHome := strings.CutPrefix(value, "~/"); isInHome {
			value = filepath.Join(p.Dirs.Home, rest)
		}
		settings[strings.TrimSpace(name)] = value
	}
	return settings
}
