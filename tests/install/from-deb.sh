#!/bin/bash
# Usage: from-deb.sh PACKAGE
# Runs the main job in a new, minimal Debian that has only the package and what it depends on.
set -euo pipefail
[ "$(id -u)" = 0 ] || exec sudo "$0" "$@"
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
depends=$(dpkg-deb --field "$1" Depends | sed -E 's/ *[(|][^,]*//g; s/ //g')
unshare --mount debootstrap --variant=minbase --include="$depends" "$release" "$root" | tail -n 1
cp "$1" "$root/whystall.deb"
cp "$(dirname "$0")/main-job.sh" "$root"

env -i PATH=/usr/sbin:/usr/bin unshare --mount --pid --fork chroot "$root" bash -ec '
    mount -t proc proc /proc
    mount -t sysfs -o ro sysfs /sys
    dpkg --install /whystall.deb
    useradd user
    setpriv --reuid user --regid user --clear-groups bash /main-job.sh
    dpkg --purge whystall'
