package bench

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

func BenchmarkLaunch(b *testing.B) {
	launches(b, "in an empty repository", func(*testbed.User) {})
	launches(b, "among 100,000 files in 1,000 folders", func(u *testbed.User) {
		for i := range 100_000 {
			u.Write(fmt.Sprintf("src/part%d/file%d.js", i/100, i%100), "")
		}
	})
	launches(b, "among 100,000 files in 2,600 folders and 5,000 ignored ones", func(u *testbed.User) {
		u.Write(".gitignore", "node_modules/\n")
		for i := range 50_000 {
			u.Write(fmt.Sprintf("packages/p%d/src/part%d/file%d.js", i/1000, i/20%50, i%20), "")
			u.Write(fmt.Sprintf("node_modules/m%d/lib/file%d.js", i/20, i%20), "")
		}
	})
	launches(b, "with 900 .vscode directories", func(u *testbed.User) {
		for i := range 900 {
			u.Write(fmt.Sprintf("packages/p%d/.vscode/settings.json", i), "{}")
		}
	})
	launches(b, "in an empty repository, with 20 things to hide in home", func(u *testbed.User) {
		for name := range strings.FieldsSeq(`.ssh/known_hosts .aws/config .gnupg/a .docker/a .kube/config .mozilla/a .config/gh/a .config/google-chrome/a
			.config/Code/a .local/share/keyrings/a .bashrc .profile .bash_logout .zshrc .bash_history .zsh_history .npmrc .claude.json .viminfo .lesshst`) {
			u.Write("~/"+name, "")
		}
	})
}

func launches(b *testing.B, where string, fill func(*testbed.User)) {
	u := testbed.NewUser(b)
	fill(u)
	u.OK("sh", "-c", "git init -q && git add .")
	floor := through(u, "bare bwrap", "bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
		"--bind", u.Project, u.Project, "--")
	var contenders []contender
	for _, r := range append(sandboxes(u), through(u, "codex sandbox, through npm's script", "codex", "sandbox", "--"), floor) {
		contenders = append(contenders, timed(b, r.name, func() *exec.Cmd { return r.command("true") }))
	}
	compare(b, "Start and run true, "+where, "ms", "at most 3x bare bwrap and 0.25x the best peer", 61, contenders...)
}

// insideAndOutside times one command both ways, after removing what the last round made.
func insideAndOutside(b *testing.B, u *testbed.User, work, target string, rounds int, made []string, args ...string) {
	var contenders []contender
	for _, r := range []road{paddockRun(u), through(u, "outside")} {
		contenders = append(contenders, timed(b, r.name, func() *exec.Cmd {
			for _, name := range made {
				testbed.Must(b, os.RemoveAll(u.Path(name)))
			}
			return r.command(args...)
		}))
	}
	compare(b, work, "ms", target, rounds, contenders...)
}

func BenchmarkWorkNpmCI(b *testing.B) {
	for _, scheme := range []string{"https", "http"} {
		u := createNpmProject(b, scheme)
		// The flag beats the variable by which a run gives npm a lasting cache.
		insideAndOutside(b, u, "npm ci of 300 packages over "+scheme+", with an empty cache", "at most 1.2x", 31, []string{"node_modules", "cache"}, "npm", "ci", "--cache", "cache")
	}
}

// createNpmProject installs 300 packages from a registry that runs until the benchmark ends.
func createNpmProject(b *testing.B, scheme string) *testbed.User {
	const packages, files = 300, 20
	u := testbed.NewUser(b)
	u.OK("git", "init", "-q")
	listener, err := net.Listen("tcp", "198.51.100.1:0")
	testbed.Must(b, err)
	registry := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.FileServer(http.Dir(u.Path("~/registry")))}}
	map[string]func(){"https": registry.StartTLS, "http": registry.Start}[scheme]()
	b.Cleanup(registry.Close)
	url := strings.Replace(registry.URL, "198.51.100.1", "allowed.test", 1)
	for i := range files {
		u.Write(fmt.Sprintf("~/registry/package/lib/part%d.js", i), strings.Repeat(fmt.Sprintf("exports.part = %d\n", i), 200))
	}
	var dependencies []string
	for i := range packages {
		name := fmt.Sprint("lib", i)
		u.Write("~/registry/package/package.json", fmt.Sprintf(`{"name":%q,"version":"1.0.0"}`, name))
		u.OK("tar", "-C", u.Path("~/registry"), "-czf", u.Path("~/registry/"+name+".tgz"), "package")
		dependencies = append(dependencies, fmt.Sprintf(`%q:"%s/%[1]s.tgz"`, name, url))
	}
	u.Write("package.json", `{"name":"shop","dependencies":{`+strings.Join(dependencies, ",")+`}}`)
	u.Write(".gitignore", "node_modules/\ncache/\n")
	u.Write(".npmrc", "registry="+url+"\nstrict-ssl=false\naudit=false\nfund=false\nupdate-notifier=false\n")
	u.OK("npm", "install")
	return u
}

func BenchmarkWorkGoBuild(b *testing.B) {
	u := testbed.NewUser(b)
	u.OK("git", "init", "-q")
	u.Write(".gitignore", "cache/\nshop\n")
	u.Write("go.mod", "module shop\n")
	u.Write("main.go", "package main\n\nimport (\n\t\"encoding/json\"\n\t\"os\"\n)\n\nfunc main() { json.NewEncoder(os.Stdout).Encode(1) }\n")
	insideAndOutside(b, u, "go build, with an empty cache", "at most 1.05x", 7, []string{"cache", "shop"}, "env", "GOCACHE="+u.Path("cache"), "go", "build")
}
