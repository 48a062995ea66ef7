#!/bin/sh
# Installs or upgrades enosed as a service, from the checkout that holds this file. Configuration and data stay.
set -eu
umask 022

SOURCE=$(cd "$(dirname "$0")/.." && pwd)
PYTHON=/usr/bin/python3
HOME_DIR=/opt/enosed
UNIT=/etc/systemd/system/enosed.service

fail() {
    echo "Error: $*" >&2
    exit 1
}

check_machine() {
    [ "$(id -u)" = 0 ] || fail "this needs root. Run: sudo $0"
    [ -d /run/systemd/system ] || fail "this machine does not run systemd. Use pip install, then enosed run."
    [ "$(getconf LONG_BIT)" = 64 ] || fail "enosed needs a 64-bit system. Install the 64-bit Raspberry Pi OS."
    "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$PYTHON must be Python 3.11 or later, as in Raspberry Pi OS Bookworm."
    if ! "$PYTHON" -c 'import ensurepip' 2>/dev/null; then
        apt-get update -qq
        apt-get install -y -qq python3-venv
    fi
}

# Each release gets its own environment, so the running one is untouched until the new one is complete.
build_release() {
    mkdir -p "$HOME_DIR"
    RELEASE=$(mktemp -d "$HOME_DIR/release-XXXXXX")
    trap 'rm -rf "$RELEASE"' EXIT
    trap 'exit 1' HUP INT TERM
    chmod 755 "$RELEASE"
    echo "Installing into $RELEASE. This takes a few minutes on a Pi."
    "$PYTHON" -m venv "$RELEASE"
    "$RELEASE/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir --prefer-binary "$SOURCE" ||
        fail "pip could not install enosed. Nothing has changed."
    cp -R "$SOURCE/docs" "$SOURCE/systemd" "$RELEASE/"
    chmod -R a+rX "$RELEASE/docs" "$RELEASE/systemd"
    "$RELEASE/bin/enosed" --version
    sync
    trap - EXIT
}

prepare_account() {
    for group in enosed i2c dialout; do
        getent group "$group" >/dev/null || groupadd --system "$group"
    done
    # Raspberry Pi OS has such a rule, and plain Debian gives the buses to root alone.
    install -d /etc/udev/rules.d
    echo 'SUBSYSTEM=="i2c-dev", GROUP="i2c", MODE="0660"' >/etc/udev/rules.d/60-enosed-i2c.rules
    { udevadm control --reload && udevadm trigger --subsystem-match=i2c-dev; } 2>/dev/null || true
    getent passwd enosed >/dev/null ||
        useradd --system --gid enosed --home-dir /var/lib/enosed --shell /usr/sbin/nologin enosed
    install -d -m 755 /etc/enosed
    install -d -m 750 -o enosed -g enosed /var/lib/enosed
    [ -e /etc/enosed/config.toml ] || install -m 640 -g enosed "$SOURCE/systemd/config.toml" /etc/enosed/config.toml
    [ -e /etc/enosed/mqtt-password ] || install -m 600 /dev/null /etc/enosed/mqtt-password
}

switch_to() {
    ln -sfn "$1" "$HOME_DIR/current" &&
        ln -sfn "$HOME_DIR/current/bin/enosed" /usr/local/bin/enosed &&
        install -m 644 "$1/systemd/enosed.service" "$UNIT" &&
        systemctl daemon-reload &&
        systemctl enable --quiet enosed &&
        systemctl restart enosed
}

check_machine
build_release
prepare_account
PREVIOUS=$(readlink "$HOME_DIR/current" || true)

if ! switch_to "$RELEASE"; then
    journalctl --unit enosed --lines 10 --no-pager --output cat >&2
    if [ -d "$PREVIOUS" ]; then
        switch_to "$PREVIOUS" || true
        rm -rf "$RELEASE"
        fail "the new release did not start, for the reason above. The one before it is back in place."
    fi
    fail "the service did not start, for the reason above."
fi
find "$HOME_DIR" -maxdepth 1 -name 'release-*' ! -path "$RELEASE" -exec rm -rf {} +

echo "enosed is running, and starts at boot."
[ -n "$PREVIOUS" ] || cat <<END
Next:
  sudoedit /etc/enosed/config.toml      name the sensor and the broker
  sudoedit /etc/enosed/mqtt-password    the broker's password, on one line
  sudo systemctl restart enosed
  sudo enosed doctor
END
