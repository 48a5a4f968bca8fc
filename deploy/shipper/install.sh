#!/bin/sh
# Installs the shipper, and keeps it running whenever you are logged in, on Linux or macOS.
#   TIEBREAK_TOKEN=... sh install.sh --to URL [any other argument of `tiebreak ship`]
#   sh install.sh --check
#   sh install.sh --remove
set -eu

here=$(dirname "$0")
launcher=$HOME/.config/tiebreak/ship
name='tiebreak-shipper'
venv=${XDG_DATA_HOME:-$HOME/.local/share}/$name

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

install_package() {
    package=$(cd "$here" && pwd)
    for wheel in "$package"/tiebreak_shipper-*.whl; do
        if [ -e "$wheel" ]; then package=$wheel; fi
    done
    "${PYTHON:-python3}" -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$package"
    "$venv/bin/python" -m pip uninstall --quiet --yes pip setuptools 2>/dev/null # half of its size
}

case ${1:-} in
--remove)
    remove
    rm -rf "$venv"
    exit
    ;;
--check)
    [ -e "$launcher" ] || { echo "The shipper is not installed: run this with --to URL" >&2; exit 1; }
    exec sh "$launcher" "$@"
    ;;
esac

if ! tiebreak=$(command -v tiebreak); then
    tiebreak=$venv/bin/tiebreak
    [ -x "$tiebreak" ] || install_package
fi
# From the folder that the service will start in, so that a mistake shows now.
(cd && "$tiebreak" ship "$@" --once) || [ $? -eq 1 ] || exit 2

remove
umask 077 # the launcher holds the token
mkdir -p "$(dirname "$launcher")" "$(dirname "$unit")"
{
    # A service does not inherit this terminal's variables.
    printf 'export TIEBREAK_TOKEN=%s\n' "$(quoted "${TIEBREAK_TOKEN:-}")"
    printf 'export TIEBREAK_HOME=%s\n' "$(quoted "${TIEBREAK_HOME:-}")"
    for variable in SSL_CERT_FILE SSL_CERT_DIR HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY \
        https_proxy http_proxy all_proxy no_proxy; do
        if value=$(printenv $variable); then printf 'export %s=%s\n' $variable "$(quoted "$value")"; fi
    done
    printf 'cd && exec %s ship' "$(quoted "$tiebreak")"
    for argument; do printf ' %s' "$(quoted "$argument")"; done
    echo ' "$@"'
} >"$launcher"
cp "$here/$(basename "$unit")" "$unit"
start
echo "The shipper is running. Its log: $log"
echo "To see whether your events arrive: sh $(quoted "$0") --check"
