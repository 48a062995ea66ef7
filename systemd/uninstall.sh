#!/bin/sh
# Removes the service and the program. Configuration, recordings and models stay unless --purge is given.
set -eu

case "$*" in
    "" | --purge) ;;
    *) echo "Usage: sudo $0 [--purge]" >&2; exit 2 ;;
esac
[ "$(id -u)" = 0 ] || { echo "Error: this needs root. Run: sudo $0 $*" >&2; exit 1; }

if [ -e /etc/systemd/system/enosed.service ]; then
    systemctl disable --quiet --now enosed
    systemctl reset-failed enosed 2>/dev/null || true
    rm /etc/systemd/system/enosed.service
    systemctl daemon-reload
fi
[ ! -L /usr/local/bin/enosed ] || rm /usr/local/bin/enosed
rm -rf /opt/enosed /etc/udev/rules.d/60-enosed-i2c.rules

if [ "$*" = --purge ]; then
    rm -rf /etc/enosed /var/lib/enosed /etc/systemd/system/enosed.service.d
    ! getent passwd enosed >/dev/null || userdel enosed
    ! getent group enosed >/dev/null || groupdel enosed
    echo "enosed is removed, with its configuration, recordings and models."
else
    echo "enosed is removed. /etc/enosed and /var/lib/enosed are kept for a later install."
fi
