#!/bin/sh
# Copies Paddock into a prefix. PREFIX/share/paddock/uninstall.sh takes it out again.
#
#   install.sh [PREFIX]        (~/.local unless given)
set -eu
umask 022
prefix=${1:-$HOME/.local}
case $prefix in
[!/]* | *[\"\'\`\$\\%\&\|[:cntrl:]]*)
	echo "install.sh: the prefix must be an absolute path with no quote or any of \` \$ \\ % & |, since it goes into a desktop entry" >&2
	exit 2
	;;
esac
prefix=${prefix%/}
cd "$(dirname "$0")"
if [ "$(pwd -P)" = "$(cd "$prefix/" 2>/dev/null && pwd -P)" ]; then
	echo "install.sh: $prefix is the folder being installed from: name another" >&2
	exit 2
fi
list=$prefix/share/paddock/files
mkdir -p "$prefix/share/paddock"
# The list is written first, and keeps an earlier version's files, so that none is ever left behind.
find bin share -type f >>"$list"
sort -u -o "$list" "$list"
find bin share -type f | while read -r file; do
	mode=644
	[ ! -x "$file" ] || mode=755
	install -D -m $mode "$file" "$prefix/$file"
	case $file in *.desktop | *.service) sed -i "s|\"/usr/bin/|\"$prefix/bin/|" "$prefix/$file" ;; esac
done

echo "Installed Paddock in $prefix. To remove it: '$prefix/share/paddock/uninstall.sh'"
case :$PATH: in *:"$prefix/bin":*) ;; *) echo "Add $prefix/bin to your PATH." ;; esac
if ! command -v bwrap >/dev/null; then
	echo "The sandbox needs bubblewrap: install it with your package manager."
fi
