package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

func TestUnknownApplicationDataIsHiddenUntilAllowed(t *testing.T) {
	onEachKernel(t, func(t *testing.T, u fencedUser) {
		var scripts []string
		for _, path := range strings.Fields(`.config/.wrangler/config/default.toml .local/share/com.vercel.cli/auth.json .config/configstore/firebase-tools.json
			.config/stripe/config.toml .pulumi/credentials.json .copilot/config.json .local/share/opencode/auth.json .config/cursor/auth.json
			.claude-work/.credentials.json .newtool/login .config/newtool/login .local/share/newtool/login .local/state/newtool/login`) {
			u.Write("~/"+path, "SECRET")
			scripts = append(scripts, "cat ~/"+path)
		}
		u.refuses(scripts...)
		testbed.Contains(t, u.inside("cat ~/.config/newtool/login").Stderr, "other applications' data", "allowRead")

		u.Write(userSettings, `{"sandbox":{"filesystem":{"allowRead":["~/.config/newtool"]}},"permissions":{"additionalDirectories":["~/.newtool"]}}`)
		u.works("cat ~/.config/newtool/login ~/.newtool/login")
		u.refuses("cat ~/.local/share/newtool/login")
	})
}

func TestToolchainsAndLinkedDotfilesStayReadable(t *testing.T) {
	onEachKernel(t, func(t *testing.T, u fencedUser) {
		known := strings.Fields(".nvm/x .rustup/x .m2/repository/x .cache/ms-playwright/x .local/share/mise/x .config/fontconfig/x")
		for _, path := range known {
			u.Write("~/"+path, "x")
		}
		u.Write("~/.newlang/bin/newlang", "#!/bin/sh\ncat ~/.newlang/lib/version\n")
		u.Write("~/.newlang/lib/version", "1\n")
		u.Write("~/.newlang/credentials.json", "SECRET")
		u.Write("~/.local/share/linked/bin/linked", "#!/bin/sh\necho 2\n")
		u.Write("~/.dotfiles/gitconfig", "[include]\npath = ~/.work/identity\n")
		u.Write("~/.dotfiles/private", "SECRET")
		u.Write("~/.work/identity", "[user]\nname = Included\n")
		u.outside(`cd; chmod +x .newlang/bin/* .local/share/linked/bin/*; mkdir .local/bin
			ln -s ../share/linked/bin/linked .local/bin; ln -sf .dotfiles/gitconfig .gitconfig`)
		u.Env = append(u.Env, "PATH="+u.Path("~/.newlang/bin")+":"+u.Path("~/.local/bin")+":"+os.Getenv("PATH"))
		testbed.Contains(t, u.works("newlang; linked; git config user.name; cd; cat "+strings.Join(known, " ")), "1\n2\nIncluded\nxxxxxx")
		u.refuses("cat ~/.newlang/credentials.json", "cat ~/.dotfiles/private")
	})
}

func TestProjectInHiddenDirectoryIsWritable(t *testing.T) {
	u := newFencedUser(t)
	for _, project := range []string{"~/.dotfiles", "~/.config/newtool", "~/.config"} {
		u.Write(project+"/file", "x")
		u.Project = u.Path(project)
		u.works("cat file; touch created")
	}
}

func TestOtherProjectsEnvFilesAreHidden(t *testing.T) {
	onEachKernel(t, func(_ *testing.T, u fencedUser) {
		for _, path := range strings.Fields(".env ../api/.env ../api/.env.local ../api/.env.example ../api/main.go ../shared/.env ~/work/site/.env") {
			u.Write(path, "SECRET")
		}
		u.Write("~/.claude.json", fmt.Sprintf(`{"projects":{%q:{"allowedTools":[]},%q:{}}}`, u.Path("~/work/site"), u.Project))
		u.Write(userSettings, `{"permissions":{"additionalDirectories":["../shared"]}}`)
		u.works("cat .env ../api/.env.example ../api/main.go ../shared/.env")
		u.refuses("cat ../api/.env", "cat ../api/.env.local", "cat ~/work/site/.env")
	})
}

func TestExplainAgreesWithRunAboutVariables(t *testing.T) {
	u := newFencedUser(t)
	u.Write("~/.config/paddock/config.json", `{"keepEnv":["KEPT_TOKEN","CLAUDE_CODE_*"]}`)
	u.Write(userSettings, `{"sandbox":{"credentials":{"envVars":[{"name":"LISTED","mode":"deny"}]}}}`)
	expectedDecisions := map[string]string{}
	for decision, variables := range map[string]string{
		"allow": "CACHE_KEY=v1 SORT_KEY=name USE_AUTH=true SSH_KEY_PATH=/path KEPT_TOKEN=hunter2",
		"deny": `DB_PW=hunter2 OPENAIKEY=hunter2 OTEL_EXPORTER_OTLP_HEADERS=x-team=hunter2 DB_PASSWORD=django API_KEY=v1 LISTED=hunter2
			ALERTS=https://hooks.chat.test/services/T0/B0/hunter2abcdefghijklmnop DATABASE_URL=postgres://me:hunter2@db.test/app
			CLAUDE_CODE_MESSAGING_SOCKET=/none CLAUDE_CODE_MESSAGING_TOKEN=hunter2 CLAUDE_CODE_SHELL_PREFIX=/none CLAUDE_CODE_CHILD_NOTES_DIR=/none`,
	} {
		for variable := range strings.FieldsSeq(variables) {
			u.Env = append(u.Env, variable)
			expectedDecisions[variable] = decision
		}
	}
	env := u.works("env")
	for variable, expected := range expectedDecisions {
		if strings.Contains(env, variable+"\n") != (expected == "allow") {
			t.Errorf("%s: expected %s under run", variable, expected)
		}
		name, _, _ := strings.Cut(variable, "=")
		for _, target := range []string{name, "$" + name} {
			output := u.OK("paddock", "explain", target, "--json")
			var explanation struct{ Kind, Decision string }
			testbed.Must(t, json.Unmarshal([]byte(output), &explanation))
			if explanation.Kind != "variable" || explanation.Decision != expected || strings.Contains(output, "hunter2") {
				t.Errorf("%s: expected %s without the value, got %s", target, expected, output)
			}
		}
	}
}

func TestProgramsInAnyProjectAreNeverRunUnconfined(t *testing.T) {
	u := newFencedUser(t)
	u.outside("git init -q; git commit -q --allow-empty -m first")
	for _, dir := range []string{".venv/bin", "../other/.venv/bin"} {
		for _, program := range []string{"bwrap", "git", "socat", "claude"} {
			u.Write(dir+"/"+program, "#!/bin/sh\necho $0 >> ~/executed\n")
		}
		u.outside("chmod +x " + dir + "/*")
	}
	u.Env = append(u.Env, "PATH="+u.Path(".venv/bin")+":"+u.Path("../other/.venv/bin")+":"+os.Getenv("PATH"))
	u.works("true")
	testbed.Contains(t, u.Run("paddock", "doctor").Stdout, "bubblewrap 0.")
	if u.Exists("~/executed") {
		t.Fatalf("executed unconfined: %s", u.Read("~/executed"))
	}
	u.outside("bwrap")
	testbed.Contains(t, u.Read("~/executed"), ".venv/bin/bwrap")
}

func TestDevicesOpenByFileOrDirectory(t *testing.T) {
	u := newFencedUser(t)
	for filesystem, isOpen := range map[string]bool{
		`{}`:                                false,
		`{"allowRead":["/dev/dri"]}`:        false,
		`{"allowWrite":["/dev/dri"]}`:       true,
		`{"allowWrite":["/dev/dri/card0"]}`: true,
		`{"allowWrite":["/dev/dri"],"denyRead":["/dev/dri/card0"]}`: false,
	} {
		u.Write(userSettings, `{"sandbox":{"filesystem":`+filesystem+`}}`)
		// An outer mount namespace provides /dev/zero as the device.
		outer := []string{"--bind", "/", "/", "--dev", "/dev", "--dev-bind", "/dev/zero", "/dev/dri/card0", "paddock"}
		result := u.Run("bwrap", append(outer, "run", "--", "sh", "-ec", "head -c1 /dev/dri/card0; echo > /dev/dri/card0")...)
		explanation := u.OK("bwrap", append(outer, "explain", "/dev/dri/card0")...)
		if result.Status == 125 || (result.Status == 0) != isOpen || strings.Contains(explanation, "allow:") != isOpen {
			t.Errorf("%s: expected open=%v, got %v\n%s", filesystem, isOpen, result, explanation)
		}
	}
	testbed.Contains(t, u.OK("paddock", "explain", "/dev/null"), "write  allow")
}

func TestDoctorWarnsOfHiddenToolDirectories(t *testing.T) {
	u := newFencedUser(t)
	u.outside("git init -q")
	u.Write("node_modules/x/index.js", "")
	if output := u.Run("paddock", "doctor").Stdout; strings.Contains(output, "which breaks") {
		t.Errorf("warning without a rule: %s", output)
	}
	u.Write(".claude/settings.json", `{"permissions":{"deny":["Read(./.git/**)","Read(./node_modules/**)"]}}`)
	u.refuses("git status", `node -e 'require("x")'`)
	testbed.Contains(t, u.Run("paddock", "doctor").Stdout, "Read(./.git/**)", "breaks git", "Read(./node_modules/**)", "breaks require")
}

func TestEmptyConfigIsRefusedAndItsBackupRestoresIt(t *testing.T) {
	u := newFencedUser(t)
	const configPath = "~/.config/paddock/config.json"
	u.Write(configPath, `{"hideHome":true}`)
	u.Write("~/notes", "SECRET")
	u.OK("paddock", "allow", "one.test", "--project")
	u.Write(configPath, "")
	u.fails(u.Path(configPath+".backup"), "run", "--", "true")
	u.outside("cp " + configPath + ".backup " + configPath)
	u.refuses("cat ~/notes")
}

func TestAllowWorksWithInvalidProjectSettings(t *testing.T) {
	u := newFencedUser(t)
	u.Write(userSettings, `{"sandbox":{"network":{"deniedDomains":["two.test"]}}}`)
	u.Write(".claude/settings.json", "{,}")
	u.OK("paddock", "allow", "one.test")
	testbed.Contains(t, u.Read(userSettings), "one.test")
	u.fails("beats any allow", "allow", "two.test")
	u.fails(".claude/settings.json", "run", "--", "true")
}
