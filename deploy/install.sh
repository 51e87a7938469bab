#!/usr/bin/env bash
# Installs or upgrades the plate reader on Raspberry Pi OS Bookworm or Trixie, without asking anything.
#
#     sudo deploy/install.sh [WHEEL_OR_CHECKOUT]     the default is the checkout that holds this script
#
# Settings, known plates and the log are kept. If a step fails, the installed release stays in use.
set -euo pipefail
umask 022

here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}
home=$root/opt/edgeglyph
config=$root/etc/edgeglyph/config.toml
python=${PYTHON:-/usr/bin/python3}

fail() {
    echo "install.sh: $*" >&2
    exit 2
}

check_system() {
    [[ $(id -u) == 0 ]] || fail "run this with sudo"
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "Python 3.11 or newer is needed: use Raspberry Pi OS Bookworm or Trixie"
    if [[ $(dpkg --print-architecture) == armhf ]]; then
        # pip goes by the kernel, which is 64-bit on a Pi 4 or 5 even under the 32-bit system.
        [[ $(uname -m) == armv7l && $("$python" -V) == "Python 3.11."* ]] ||
            fail "no runtime for the networks exists for this 32-bit system: use the 64-bit Raspberry Pi OS"
        echo "This system is 32-bit: its runtime lacks the fast kernels, and PyPI has no OpenCV or Pillow built for it."
        echo "If the installation fails or the reader is slow, use the 64-bit Raspberry Pi OS."
    fi
}

install_system_packages() {
    local packages=(passwd python3-venv python3-numpy) package
    apt-get update -qq
    for package in python3-picamera2 python3-gpiozero python3-lgpio; do
        # Other Debian systems lack these, and can still use USB and network cameras.
        if apt-cache show "$package" 2>/dev/null | grep '^Version' >/dev/null; then packages+=("$package"); fi
    done
    DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -qq -y --no-install-recommends \
        "${packages[@]}" </dev/null
}

build_release() {
    local requirement=$source
    if [[ -d $source ]]; then
        # pip builds in place, and would leave root's files in the checkout.
        requirement=$scratch/source
        mkdir "$requirement"
        tar -C "$source" -c --anchored --exclude='./.?*' --exclude={./build,./dist,./runs,./export} . |
            tar -C "$requirement" -x
    fi
    # picamera2 comes from apt, and breaks with any numpy but the system's.
    "$python" -m venv --system-site-packages "$release"
    "$python" -c 'import numpy; print("numpy==" + numpy.__version__)' >"$scratch/constraints.txt"
    "$release/bin/pip" install --quiet --no-input --no-cache-dir --disable-pip-version-check --prefer-binary \
        --constraint "$scratch/constraints.txt" "${requirement}[station]"
    "$release/bin/edgeglyph" watch --example-config >"$scratch/example.toml"
}

add_user() {
    local group
    getent passwd edgeglyph >/dev/null ||
        useradd --system --user-group --home-dir /var/lib/edgeglyph --shell /usr/sbin/nologin edgeglyph
    for group in video render gpio dialout; do
        if getent group "$group" >/dev/null; then usermod --append --groups "$group" edgeglyph; fi
    done
}

write_first_config() {
    password=$("$python" -c 'import secrets as s; print("-".join(s.token_hex(2) for _ in range(4)))')
    sed -e 's|^# folder = .*|folder = "/var/lib/edgeglyph"|' \
        -e "/^\[web\]/,\$ s|^# password = .*|password = \"$password\"|" "$scratch/example.toml" >"$scratch/config.toml"
    install -D -m 640 "$scratch/config.toml" "$config.new"
    chgrp edgeglyph "$config.new"
    mv "$config.new" "$config"
}

clean_up() {
    rm -rf "$scratch"
    [[ $home/current -ef $release ]] || rm -rf "$release"
}

if [[ ${1:-} == -* || $# -gt 1 ]]; then fail "usage: sudo deploy/install.sh [WHEEL_OR_CHECKOUT]"; fi
source=$(realpath -m "${1:-$here/..}")
[[ -f $source/pyproject.toml || (-f $source && $source == *.whl) ]] || fail "$source is not a wheel or a checkout"
check_system
mkdir -p "$home" "$root/usr/local/bin"
exec {lock}>"$home/install.lock"
flock --nonblock "$lock" || fail "another installation is running"

# Not under /tmp, which is in memory on Trixie.
scratch=$(mktemp -d "$home/scratch.XXXXXX")
release=$(mktemp -d "$home/release.XXXXXX")
trap clean_up EXIT
chmod 755 "$release"
export TMPDIR=$scratch

echo "Installing the system's packages"
(unset TMPDIR && install_system_packages)
echo "Installing edgeglyph from $source"
build_release
add_user
password=
[[ -e $config ]] || write_first_config

sync -f "$release"
ln -sfn "$(basename "$release")" "$home/current"
ln -sfn "$home/current/bin/edgeglyph" "$root/usr/local/bin/edgeglyph"
install -D -m 644 "$here/edgeglyph.service" "$root/etc/systemd/system/edgeglyph.service"
if [[ -n $password ]]; then
    echo "The page will be at http://$(hostname -s).local:8080, and its password is $password"
fi
echo "The settings are in $config. To check the reader, run: sudo edgeglyph doctor"

systemctl daemon-reload
systemctl enable --quiet edgeglyph
systemctl restart edgeglyph || fail "the reader is installed but did not start; see: journalctl -u edgeglyph"
for old in "$home"/release.* "$home"/scratch.*; do
    [[ $old == "$release" ]] || rm -rf "$old"
done
echo "The reader is running."
