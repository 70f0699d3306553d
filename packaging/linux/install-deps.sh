#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing, and says which.
#
#   install-deps.sh build|run|test|bench
set -euo pipefail
[[ $(uname -s) == Linux ]] || exit 0

build=(gcc libc6-dev pkg-config libgl1-mesa-dev xorg-dev libxkbcommon-dev)
run=("${build[@]}" bubblewrap socat)
test=("${run[@]}" curl git iproute2 util-linux gnome-keyring strace
	xvfb dbus-daemon openbox xfce4-panel xfce4-notifyd dunst xdotool imagemagick libgl1-mesa-dri fonts-dejavu-core libglib2.0-bin)
test+=(openssl openssh-client openssh-server netcat-openbsd python3-requests man-db desktop-file-utils)
test+=(python3-pip python3-venv cargo default-jdk-headless maven chromium)
# Tests see only the system's programs, so a Node in the home folder does not count.
[[ -x /usr/bin/npm || -x /usr/local/bin/npm ]] || test+=(nodejs npm)
bench=("${test[@]}" libnotify-bin ripgrep time)

declare -n wanted=${1:?usage: install-deps.sh build|run|test|bench}
if ! command -v dpkg-query >/dev/null; then
	echo "Not Debian or Ubuntu, so nothing is installed for you. On Linux, Paddock needs: ${wanted[*]}" >&2
	exit 0
fi
missing=()
for package in "${wanted[@]}"; do
	[[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing missing packages: ${missing[*]}"
sudo=()
((EUID == 0)) || sudo=(sudo)
"${sudo[@]}" apt-get update -qq
"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
