package bench

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/safefile"
)

// compareFirstBuild times script with a new sandbox cache in each round, after the host has run it once.
// prepare is a script that runs on the host before each measurement.
func compareFirstBuild(b *testing.B, u *testbed.User, description, prepare, script string) {
	var contenders []contender
	for _, r := range []road{paddockRun(u), through(u, "outside")} {
		contenders = append(contenders, timed(b, r.name, func() *exec.Cmd {
			testbed.Must(b, safefile.RemoveAll(u.Dirs.Cache+"/projects"))
			u.OK("sh", "-ec", prepare)
			return r.command("sh", "-ec", script)
		}))
	}
	compare(b, "First "+description+", host caches warm", "ms", "at most 1.2x", 11, contenders...)
}

func BenchmarkWarmCacheGo(b *testing.B) {
	u := testbed.NewUser(b)
	u.Write("go.mod", "module shop\n")
	u.Write("main.go", "package main\n\nimport \"net/http\"\n\nfunc main() { http.ListenAndServe(\"\", nil) }\n")
	u.Env = append(u.Env, "CGO_ENABLED=0")
	testbed.Must(b, u.Command("go", "build").Run())
	compareFirstBuild(b, u, "go build", "rm -f shop", "go build")
	// Go updates the modification time of each entry that is over an hour old, which makes overlayfs copy it.
	compareFirstBuild(b, u, "go build with entries from yesterday", "rm -f shop; find ~/.cache/go-build -type f -exec touch -d yesterday {} +", "go build")
}

func BenchmarkWarmCacheNpm(b *testing.B) {
	const packageCount, fileCount = 100, 20
	u := testbed.NewUser(b)
	var requestCount atomic.Int64
	files := http.FileServer(http.Dir(u.Path("~/registry")))
	server := testbed.Serve(b, "198.51.100.1:0", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requestCount.Add(1)
		files.ServeHTTP(w, r)
	}), nil)
	url := strings.Replace(server.URL, "198.51.100.1", "allowed.test", 1)
	for index := range fileCount {
		u.Write(fmt.Sprintf("~/registry/package/part%d.js", index), strings.Repeat("exports.part = 1\n", 200))
	}
	install := []string{"install"}
	for index := range packageCount {
		u.Write("~/registry/package/package.json", fmt.Sprintf(`{"name":"lib%d","version":"1.0.0"}`, index))
		u.OK("tar", "-C", u.Path("~/registry"), "-czf", u.Path(fmt.Sprintf("~/registry/%d.tgz", index)), "package")
		install = append(install, fmt.Sprintf("%s/%d.tgz", url, index))
	}
	u.Write("package.json", "{}")
	u.Write("~/.npmrc", "registry="+url+"\naudit=false\nfund=false\nupdate-notifier=false\n")
	u.OK("npm", install...)
	requestCount.Store(0)
	compareFirstBuild(b, u, "npm ci of 100 packages", "rm -rf node_modules", "npm ci")
	if count := requestCount.Load(); count != 0 {
		b.Errorf("expected no request with a warm cache, got %d", count)
	}
}

func BenchmarkWarmCacheLaunch(b *testing.B) {
	const caches = `go/pkg/mod .cache/go-build .npm .local/share/pnpm/store .cache/pnpm .cache/yarn .yarn/berry .bun/install/cache
		.cache/pip .cache/uv .cargo/registry .cargo/git .m2/repository .cache/ms-playwright`
	var contenders []contender
	for _, cacheCount := range []int{14, 3, 0} {
		u := testbed.NewUser(b)
		u.OK("git", "init", "-q")
		for _, cache := range strings.Fields(caches)[:cacheCount] {
			testbed.Must(b, os.MkdirAll(u.Path("~/"+cache), 0o755))
		}
		r := paddockRun(u)
		contenders = append(contenders, timed(b, fmt.Sprintf("%s with %d caches", r.name, cacheCount), func() *exec.Cmd { return r.command("true") }))
	}
	contenders = append(contenders, timed(b, "bare bwrap", func() *exec.Cmd {
		return exec.Command("bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true")
	}))
	compare(b, "Start and run true, with host caches to mount", "ms", "at most 3x bare bwrap", 61, contenders...)
}
