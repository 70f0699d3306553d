# Runs the ssh command in its arguments, and names the fix when the sandbox is why it failed.
exec 3>&1
{
	env "$@" 2>&1 >&3 3>&-
	echo "paddock-status $?"
} | {
	while IFS= read -r line; do
		case $line in
		*"paddock-status "*) status=${line##* } && break ;;
		*"HAS CHANGED"*) cause=changed ;;
		"Host key verification failed"*) cause=${cause:-host} ;;
		*"Permission denied ("*) cause=key ;;
		esac
		printf '%s\n' "$line"
	done
	[ "$status" != 255 ] || case $cause,${SSH_AUTH_SOCK:+agent} in
	changed,*) ;;
	host,*) printf '%s\n' "paddock: ssh does not know this host's key yet" "  connect to it once outside the sandbox, and check the fingerprint" ;;
	key,agent) printf '%s\n' "paddock: in the sandbox, ssh can use only the keys that your agent holds" "  to add one, outside the sandbox: ssh-add KEY" ;;
	*,) printf '%s\n' "paddock: your ssh keys and ~/.ssh/config are hidden in the sandbox" "  to use them through your agent: paddock run --ssh-agent -- COMMAND" ;;
	esac
	exit "${status:-255}"
} >&2
