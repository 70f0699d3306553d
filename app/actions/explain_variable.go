package actions

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"paddock/engine/config"
	"paddock/engine/credentials"
	"paddock/engine/policy"
	"paddock/engine/settings"

	"paddock/app/runner"
)

// isVariableTarget accepts $NAME, and an upper-case NAME that is neither a file nor the tool LS or LSP.
func isVariableTarget(target string, isFile bool) bool {
	if regexp.MustCompile(`^\$[A-Za-z_]\w*$`).MatchString(target) {
		return true
	}
	return !isFile && target != "LS" && target != "LSP" && regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`).MatchString(target)
}

// explainVariable reports whether a sandboxed command receives the variable name. The result never contains its value.
func explainVariable(view *settings.View, name string) Explanation {
	env := os.Environ()
	_, isSet := os.LookupEnv(name)
	if !isSet {
		env = append(env, name+"=placeholder-for-an-unset-value")
	}
	configPath := config.Path(view.Dirs)
	_, isToken := view.Config.Tokens[name]
	decision := policy.Decision{Verdict: policy.Allow, Reason: "no rule drops it"}
	switch isPassed := runner.PassesVariable(view, env, name); {
	case isToken:
		decision.Reason = "commands get a placeholder, which the proxy replaces with the token"
	case isPassed && credentials.MatchName(view.Config.KeepEnv, name):
		decision.Reason = "keepEnv in " + configPath + " lists it"
	case isPassed:
	case credentials.IsClientVariable(name):
		decision = policy.Decision{Verdict: policy.Deny, Reason: "it gives access to Claude Code outside the sandbox", Mend: "no setting passes it"}
	case slices.Contains(view.HiddenVariables(), name):
		decision = policy.Decision{Verdict: policy.Deny, Reason: "sandbox.credentials.envVars lists it", Mend: "to pass it: remove that entry"}
		for _, entry := range view.List("sandbox.credentials.envVars") {
			if entry.Text == name || strings.Contains(entry.Text, `"`+name+`"`) {
				decision.Rule = entry.Rule
			}
		}
	default:
		decision = policy.Decision{
			Verdict: policy.Deny,
			Reason:  "its name or value looks secret, or gives access to the desktop session",
			Mend:    "to pass it: paddock run --env " + name + ", or add it to keepEnv in " + configPath,
		}
	}
	if !isSet && !isToken {
		decision.Reason += " (it is not set here, so only its name was evaluated)"
	}
	return Explanation{Kind: "variable", Subject: name, Verdict: verdictOf(decision)}
}
