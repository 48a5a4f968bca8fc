#!/bin/sh
# Keeps `tiebreak ship` running whenever you are logged in, on Linux (systemd) or macOS (launchd).
#   TIEBREAK_TOKEN=... sh install.sh --to URL [any other argument of `tiebreak ship`]
#   sh install.sh --remove
set -eu

here=$(dirname "$0")
launcher=$HOME/.config/tiebreak/ship
name='tiebreak-shipper'

if [ "$(uname)" = Darwin ]; then
    unit=$HOME/Library/LaunchAgents/$name.plist
    start() { launchctl bootstrap "gui/$(id -u)" "$unit"; }
    stop() { launchctl bootout "gui/$(id -u)" "$unit"; }
    log="tail -f ~/Library/Logs/$name.log"
else
    unit=${XDG_CONFIG_HOME:-$HOME/.config}/systemd/user/$name.service
    start() { systemctl --user daemon-reload && systemctl --user enable --now $name; }
    stop() { systemctl --user disable --now $name; }
    log="journalctl --user -f -u $name"
fi

quoted() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }

remove() {
    if [ -e "$unit" ]; then stop || true; fi
    rm -f "$unit" "$launcher"
}

if [ "${1:-}" = --remove ]; then
    remove
    exit
fi

tiebreak=$(command -v tiebreak) || { echo "tiebreak is not on PATH: install it first" >&2; exit 1; }
# From the folder that the service will start in, so that a mistake shows now.
(cd && "$tiebreak" ship "$@" --once) || [ $? -eq 1 ] || exit 2

remove
umask 077 # the launcher holds the token
mkdir -p "$(dirname "$launcher")" "$(dirname "$unit")"
{
    printf 'export TIEBREAK_TOKEN=%s\n' "$(quoted "${TIEBREAK_TOKEN:-}")"
    printf 'export TIEBREAK_HOME=%s\n' "$(quoted "${TIEBREAK_HOME:-}")"
    printf 'cd && exec %s ship' "$(quoted "$tiebreak")"
    for argument; do printf ' %s' "$(quoted "$argument")"; done
    echo
} >"$launcher"
cp "$here/$(basename "$unit")" "$unit"
start
echo "The shipper is running. Its log: $log"
