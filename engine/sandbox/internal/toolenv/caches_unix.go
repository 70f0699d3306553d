//go:build unix

package toolenv

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/sandbox/internal/plan"
)

// useCaches points each tool at its cache in mounted, or else at one in the project's private cache directory.
func (b *builder) useCaches(p *plan.Plan, mounted []HostCache) {
	hostPaths := map[string]string{}
	for _, cache := range mounted {
		// The kernel detaches a mount when the host removes its mount point, as `go clean -modcache` does.
		if info, err := os.Stat(cache.Path); err == nil && os.SameFile(info, cache.Info) {
			hostPaths[cache.Name] = cache.Path
		}
	}
	locate := func(name string) string { return cmp.Or(hostPaths[name], filepath.Join(p.CacheDir, name)) }
	b.setCacheVariables(locate)
	// For Yarn 2 and later, this variable would replace a cache that is committed in the project.
	if p.Resolve(filepath.Join(p.Dirs.Project(p.Dir), ".yarnrc.yml")).Info != nil {
		b.environment = slices.DeleteFunc(b.environment, func(variable string) bool { return strings.HasPrefix(variable, "YARN_CACHE_FOLDER=") })
	}
	b.addJavaProperty("maven.repo.local", locate(mavenRepository))

	// Browsers also run from a read-only directory.
	hostBrowsers := locateBrowsers(p)
	if filepath.IsAbs(hostBrowsers) {
		resolved := p.Resolve(filepath.Clean(hostBrowsers))
		if hostPaths[browsers] == "" && (resolved.Info == nil || !p.At(resolved.Path).Visible()) {
			hostBrowsers = locate(browsers)
		}
		b.set(hostBrowsers, "PLAYWRIGHT_BROWSERS_PATH")
	}

	cacheRoot, err := os.OpenRoot(p.CacheDir) // the sandbox may have left links in it
	if err != nil {
		return
	}
	defer cacheRoot.Close()
	b.configureCargoHome(p, cacheRoot, hostPaths)
	gradleHome := paths.AbsFrom(p.Dir, cmp.Or(environment(p.Env).get("GRADLE_USER_HOME"), p.Dirs.Home+"/.gradle"))
	for _, name := range [...]string{"gradle.properties", "init.d", "init.gradle", "init.gradle.kts"} {
		updateLink(cacheRoot, filepath.Join("gradle", name), keepIfExists(p, filepath.Join(gradleHome, name)))
	}
}

// configureCargoHome builds a private CARGO_HOME from links to the user's config and to the mounted caches.
// Its name lists those caches, because concurrent sandboxes of one project may have different mounts.
func (b *builder) configureCargoHome(p *plan.Plan, cacheRoot *os.Root, hostPaths map[string]string) {
	privateHome := "cargo"
	targets := map[string]string{}
	for _, name := range [...]string{cargoRegistry, cargoGit} {
		if hostPaths[name] != "" {
			privateHome += "-" + filepath.Base(name)
			targets[filepath.Base(name)] = hostPaths[name]
		}
	}
	// cargo reads .cargo in each ancestor of the project anyway, and would append each list twice.
	hostHome := locateCargoHome(p)
	isInAncestor := filepath.Base(hostHome) == ".cargo" && paths.Within(p.Dir, p.Resolve(filepath.Dir(hostHome)).Path)
	for _, name := range [...]string{"config.toml", "config"} {
		targets[name] = ""
		if !isInAncestor {
			targets[name] = keepIfExists(p, filepath.Join(hostHome, name))
		}
	}
	for name, target := range targets {
		updateLink(cacheRoot, filepath.Join(privateHome, name), target)
	}
	b.set(filepath.Join(p.CacheDir, privateHome), "CARGO_HOME")
}

// keepIfExists returns path, or "" if it does not exist.
func keepIfExists(p *plan.Plan, path string) string {
	if p.Resolve(path).Info == nil {
		return ""
	}
	return path
}

// updateLink makes link a symbolic link to target. An empty target removes the link.
func updateLink(root *os.Root, link, target string) {
	if current, _ := root.Readlink(link); current == target {
		return
	}
	_ = root.Remove(link)
	if target != "" && root.MkdirAll(filepath.Dir(link), 0o700) == nil {
		_ = root.Symlink(target, link)
	}
}
