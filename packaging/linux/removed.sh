#!/bin/sh
# Runs after the files have gone. It edits no user's settings, so it says how to.
# dpkg passes "remove", and rpm the number of versions that stay.
case $1 in remove | 0) ;; *) exit 0 ;; esac
cat <<'X'
Paddock is removed. For each user who turned it on and has not run
`paddock uninstall`, Claude Code will run no command. To fix that, delete the
CLAUDE_CODE_SHELL_PREFIX line in ~/.claude/settings.json,
or install Paddock again and run `paddock uninstall`.
X
