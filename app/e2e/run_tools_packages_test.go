package e2e

import (
	"archive/zip"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"paddock/app/e2e/testbed"
)

// registry serves the folder ~/registry as allowed.test.
type registry struct {
	fencedUser
	url      string
	mu       sync.Mutex
	requests []string // each path, and its Authorization
}

func (u fencedUser) newRegistry() *registry {
	r := &registry{fencedUser: u}
	testbed.Must(u.T, os.MkdirAll(u.Path("~/registry"), 0o755))
	files := http.FileServer(http.Dir(u.Path("~/registry")))
	server := testbed.Serve(u.T, "198.51.100.1:0", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		r.requests = append(r.requests, request.URL.Path+" "+request.Header.Get("Authorization"))
		r.mu.Unlock()
		w.Header().Set("Cache-Control", "max-age=3600")
		files.ServeHTTP(w, request)
	}), nil)
	r.url = strings.Replace(server.URL, "198.51.100.1", "allowed.test", 1)
	u.allowHosts("allowed.test")
	return r
}

func (r *registry) saw(text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.requests, func(request string) bool { return strings.Contains(request, text) })
}

func (r *registry) clearRequests() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = nil
}

func (r *registry) addZip(name string, files map[string]string) {
	var data strings.Builder
	archive := zip.NewWriter(&data)
	for name, content := range files {
		file, err := archive.Create(name)
		testbed.Must(r.T, err)
		_, _ = file.Write([]byte(content))
	}
	testbed.Must(r.T, archive.Close())
	r.Write("~/registry/"+name, data.String())
}

func (r *registry) addTar(name, folder string, files map[string]string) {
	for name, content := range files {
		r.Write("~/registry/"+folder+"/"+name, content)
	}
	r.outside(fmt.Sprintf("cd ~/registry; mkdir -p $(dirname %[1]s); tar czf %[1]s %[2]s", name, folder))
}

func (r *registry) addNpmPackage(scripts string) {
	manifest := `{"name":"dep","version":"1.0.0","scripts":{` + scripts + `},"hasInstallScript":true,"dist":{"tarball":"` + r.url + `/dep.tgz"}}`
	r.addTar("dep.tgz", "package", map[string]string{"package.json": manifest, "index.js": `console.log("from the registry")`})
	r.Write("~/registry/dep", `{"name":"dep","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":`+manifest+`}}`)
	r.Write("~/.npmrc", "registry="+r.url+"\naudit=false\nupdate-notifier=false\n"+strings.TrimPrefix(r.url, "http:")+"/:_authToken=SECRET\n")
	r.Write("package.json", "{}")
}

func TestAPostinstallScriptCannotCallHome(t *testing.T) {
	r, stranger := newFencedUser(t).newRegistry(), testbed.NewSite(t, "0")
	r.addNpmPackage(`"postinstall":"node -e \"require('http').get('` + stranger.URL("denied.test") + `', r => r.resume()).on('error', () => {})\""`)
	testbed.Contains(t, r.works(`npm install dep; node -e 'require("dep")'`), "from the registry")
	testbed.Contains(t, r.OK("paddock", "log", "--blocked"), "denied.test")
	if stranger.Connections.Load() != 0 || r.saw("SECRET") {
		t.Error("the script got through, or npm had the token")
	}
	r.outside("rm -r node_modules; npm install")
	if stranger.Connections.Load() == 0 || !r.saw("SECRET") {
		t.Error("outside the sandbox, the script should get through and npm should send the token")
	}
}

func TestAToolchainInAHiddenHomeRuns(t *testing.T) {
	r := newFencedUser(t).newRegistry()
	r.addNpmPackage("")
	r.Write(r.Dirs.Config+"/config.json", `{"version":1,"hideHome":true}`)
	r.Write("~/notes", "SECRET")
	// As nvm lays it out: npm is a link from bin into lib.
	const version = "~/.nvm/versions/node/v1"
	r.outside(`mkdir -p ` + version + `/bin ` + version + `/lib; cd ` + version + `
		printf '#!/bin/sh\necho from home; exec %s "$@"\n' "$(command -v npm)" >lib/npm; chmod +x lib/npm; ln -s ../lib/npm bin/npm`)
	r.Env = append(r.Env, "PATH="+r.Path(version+"/bin")+":"+os.Getenv("PATH"))
	testbed.Contains(t, r.works(`npm install dep; node -e 'require("dep")'`), "from home", "from the registry")
	r.refuses("cat ~/notes", "echo >>"+version+"/lib/npm")
}

func TestTemporaryFilesWorkAndStayInside(t *testing.T) {
	u := newFencedUser(t)
	u.Env = append(u.Env, "TMPDIR="+t.TempDir())
	made := strings.Fields(u.works(`file=$(mktemp); echo x >$file; echo $file; mktemp -d; python3 -c 'import tempfile; print(tempfile.mkdtemp())'`))
	if len(made) != 3 || slices.ContainsFunc(made, u.Exists) {
		t.Errorf("want three names that are gone, got %q", made)
	}
}
