package policy

import "testing"

func TestRunsLaterCoversAgentFilesAndSparesDependencies(t *testing.T) {
	for path, expected := range map[string]bool{
		"opencode.json": true, "web/.opencode/plugin/a.js": true, ".agents/skills/a": true, ".github/hooks/a.json": true, ".GitHub/mcp.json": true,
		".github/workflows/ci.yml": false, "hooks/mcp.json": false,
		"node_modules/a/.vscode/tasks.json": false, "node_modules/a/.git/hooks/pre-commit": true, ".claude/node_modules/a": true,
	} {
		if RunsLater(path) != expected {
			t.Errorf("%s: expected %t", path, expected)
		}
	}
}
