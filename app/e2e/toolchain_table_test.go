package e2e

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"strings"
)

// toolchain is a package manager whose registry is named only in the user's own settings.
type toolchain struct {
	name      string
	configure func(r *registry)
	// publish adds a package that holds the text "NAME from the registry".
	publish func(r *registry, name string)
	// script creates a project in an empty directory, adds the package $name, and prints its text.
	script string
	// cacheDir is the tool's cache outside the sandbox.
	cacheDir string
	// artifactPath is part of the request that downloads the package NAME.
	artifactPath string
}

const (
	createNodeProject = `echo '{"name":"shop"}' >package.json; `
	requirePackage    = `node -e "require('$name')"`
)

var toolchains = []toolchain{
	{
		name: "npm", configure: configureNpm, publish: publishNpmPackage, cacheDir: "~/.npm", artifactPath: "/NAME.tgz",
		script: createNodeProject + `npm install $name; ` + requirePackage,
	},
	{
		name: "pnpm", configure: configureNpm, publish: publishNpmPackage, cacheDir: "~/.local/share/pnpm/store", artifactPath: "/NAME.tgz",
		script: createNodeProject + `pnpm add $name; ` + requirePackage,
	},
	{
		name: "yarn", configure: configureNpm, publish: publishNpmPackage, cacheDir: "~/.cache/yarn", artifactPath: "/NAME.tgz",
		script: createNodeProject + `yarn add $name; ` + requirePackage,
	},
	{
		name: "yarn-berry", configure: configureYarnBerry, publish: publishNpmPackage, cacheDir: "~/.yarn/berry", artifactPath: "/NAME.tgz",
		script: createNodeProject + `touch yarn.lock; yarn-berry add $name; yarn-berry ` + requirePackage,
	},
	{
		name: "bun", configure: configureNpm, publish: publishNpmPackage, cacheDir: "~/.bun/install/cache", artifactPath: "/NAME.tgz",
		script: createNodeProject + `bun add $name; ` + requirePackage,
	},
	{
		name: "pip", configure: configurePip, publish: publishWheel, cacheDir: "~/.cache/pip", artifactPath: "/NAME-1.0",
		script: `python3 -m pip install --target . $name; python3 -c "import $name"`,
	},
	{
		name: "uv", configure: configureUv, publish: publishWheel, cacheDir: "~/.cache/uv", artifactPath: "/NAME-1.0",
		script: `uv venv; uv pip install $name; .venv/bin/python -c "import $name"; uv run --no-project --isolated --with $name python -c "import $name"`,
	},
	{
		name: "go", configure: configureGo, publish: publishGoModule, cacheDir: "~/go/pkg/mod", artifactPath: "/NAME/@v/v1.0.0.zip",
		// A library, since a program would compile the runtime.
		script: `go mod init shop; printf 'package shop\nimport _ "example.test/%s"\n' $name >shop.go
			go get example.test/$name@v1.0.0; go build; go list -f '{{.Doc}}' example.test/$name`,
	},
	{
		name: "cargo", configure: configureCargo, publish: publishCrate, cacheDir: "~/.cargo/registry", artifactPath: "/crates/NAME/",
		script: `printf '[package]\nname = "shop"\nversion = "1.0.0"\n[dependencies]\n%s = "1"\n' $name >Cargo.toml
			mkdir src; echo "fn main() { println!(\"{}\", $name::TEXT) }" >src/main.rs; cargo run`,
	},
	{
		name: "maven", configure: configureMaven, publish: publishMavenParent, cacheDir: "~/.m2/repository", artifactPath: "/NAME-1.pom",
		// Resolving a parent needs no plugin.
		script: `echo "<project><modelVersion>4.0.0</modelVersion><artifactId>shop</artifactId><name>\${text}</name>
			<parent><groupId>test</groupId><artifactId>$name</artifactId><version>1</version></parent></project>" >pom.xml
			MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --batch-mode validate`,
	},
}

func configureNpm(r *registry) {
	r.Write("~/.npmrc", "registry="+r.url+"\naudit=false\nupdate-notifier=false\n"+strings.TrimPrefix(r.url, "http:")+"/:_authToken=SECRET\n")
	r.Write("~/.yarnrc", "disable-self-update-check true\n")
	r.Write("~/.config/pnpm/config.yaml", "updateNotifier: false\n")
}

func configureYarnBerry(r *registry) {
	r.Write("~/.yarnrc.yml", "npmRegistryServer: "+r.url+"\nunsafeHttpWhitelist: [allowed.test]\nenableTelemetry: false\nnpmAuthToken: SECRET\n")
}

func publishNpmPackage(r *registry, name string) {
	fields := `"name":"` + name + `","version":"1.0.0"`
	r.addTar(name+".tgz", "package", map[string]string{"package.json": "{" + fields + "}", "index.js": `console.log("` + name + ` from the registry")`})
	digest := sha512.Sum512([]byte(r.Read("~/registry/" + name + ".tgz")))
	r.Write("~/registry/"+name, fmt.Sprintf(`{"name":%q,"dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00.000Z"},
		"versions":{"1.0.0":{%s,"dist":{"tarball":"%s/%[1]s.tgz","integrity":"sha512-%[4]s"}}}}`, name, fields, r.url, base64.StdEncoding.EncodeToString(digest[:])))
}

func configurePip(r *registry) {
	r.Write("~/.config/pip/pip.conf", "[global]\nindex-url = "+r.url+"/simple\ntrusted-host = allowed.test\ndisable-pip-version-check = true\n")
}

func configureUv(r *registry) {
	r.Write("~/.config/uv/uv.toml", "[[index]]\nurl = '"+r.url+"/simple'\ndefault = true\n")
}

func publishWheel(r *registry, name string) {
	info := name + "-1.0.dist-info/"
	r.addZip("simple/"+name+"/"+name+"-1.0-py3-none-any.whl", map[string]string{
		name + ".py":      `print("` + name + ` from the registry")`,
		info + "RECORD":   "",
		info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
		info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	})
}

func configureGo(r *registry) { r.outside("go telemetry off; go env -w GOSUMDB=off GOPROXY=" + r.url) }

func publishGoModule(r *registry, name string) {
	module := "example.test/" + name
	manifest := "module " + module + "\n"
	r.addZip(module+"/@v/v1.0.0.zip", map[string]string{
		module + "@v1.0.0/go.mod": manifest,
		module + "@v1.0.0/doc.go": "// Package " + name + " from the registry.\npackage " + name + "\n",
	})
	r.Write("~/registry/"+module+"/@v/v1.0.0.mod", manifest)
	r.Write("~/registry/"+module+"/@v/v1.0.0.info", `{"Version":"v1.0.0"}`)
}

func configureCargo(r *registry) {
	r.Write("~/registry/index/config.json", `{"dl":"`+r.url+`/crates"}`)
	// rustc refuses this flag twice, as it would get it if the file were read twice.
	r.Write("~/.cargo/config.toml", "[source.crates-io]\nreplace-with = 'own'\n[source.own]\nregistry = 'sparse+"+r.url+"/index/'\n[build]\nrustflags = ['--sysroot', '"+
		strings.TrimSpace(r.outside("rustc --print sysroot"))+"']\n")
	r.Write("~/.cargo/credentials.toml", "[registry]\ntoken = 'SECRET'\n")
	r.Env = append(r.Env, "RUSTC_BOOTSTRAP=1", "CARGO_UNSTABLE_SPARSE_REGISTRY=true") // for a cargo before 1.68
}

// publishCrate needs a name of three characters, which determines its path in the index.
func publishCrate(r *registry, name string) {
	crate := "crates/" + name + "/1.0.0/download"
	r.addTar(crate, name+"-1.0.0", map[string]string{
		"Cargo.toml": "[package]\nname = '" + name + "'\nversion = '1.0.0'\n",
		"src/lib.rs": `pub const TEXT: &str = "` + name + ` from the registry";`,
	})
	checksum := sha256.Sum256([]byte(r.Read("~/registry/" + crate)))
	r.Write("~/registry/index/3/"+name[:1]+"/"+name, fmt.Sprintf(`{"name":%q,"vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, name, checksum))
}

func configureMaven(r *registry) {
	r.Env = append(r.Env, "JAVA_TOOL_OPTIONS=-Duser.home="+r.Dirs.Home) // Java ignores HOME
	r.Write("~/.m2/settings.xml", `<?xml version="1.0" encoding="UTF-8"?>
<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
  <servers><server><id>own</id><username>me</username><password>SECRET</password></server></servers>
  <mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>`+r.url+`/maven</url></mirror></mirrors>
</settings>`)
}

func publishMavenParent(r *registry, name string) {
	r.Write("~/registry/maven/test/"+name+"/1/"+name+"-1.pom", `<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>`+name+
		`</artifactId><version>1</version><packaging>pom</packaging><properties><text>`+name+` from the registry</text></properties></project>`)
}
