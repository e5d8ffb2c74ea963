# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # whoever sources this sets $root
# Installs the Debian packages that the packages.txt files list.

say() {
    echo "dev: $*" >&2
}

die() {
    say "${@:2}"
    exit "$1"
}

package_lists() {
    case $1 in
    build) printf '%s\n' "$root"/{.,vendors/*}/packages.txt ;;
    test) printf '%s\n' "$root"/tests/{.,*}/packages.txt | grep -vE '/(bench|lab)/packages.txt$' ;;
    bench) printf '%s\n' "$root"/tests/bench/{.,*}/packages.txt ;;
    lab) echo "$root/tests/lab/packages.txt" ;;
    lint) echo "$root/scripts/packages.txt" ;;
    package) echo "$root/debian/packages.txt" ;;
    wheel) echo "$root/bindings/python/packages.txt" ;;
    reference) echo "$root/scripts/reference/packages.txt" ;;
    ci) echo "$root/.ci/packages.txt" ;;
    esac
}

# Prints the packages of these groups, one a line.
packages_of() {
    local group list
    for group; do package_lists "$group"; done | while read -r list; do
        [ ! -f "$list" ] || awk '{ sub(/[#\r].*/, "") } NF { print $1 }' "$list"
    done | LC_ALL=C sort -u
}

# Includes the names that an installed package provides.
installed_packages() {
    command -v dpkg-query >/dev/null || return 0
    dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
        awk -F '[ ,]+' '$1 == "installed" { for (i = 2; i <= NF; i++) print $i }' | LC_ALL=C sort -u
}

apt_install() {
    local as_root=()
    if [ "$(id -u)" -ne 0 ]; then
        command -v sudo >/dev/null ||
            die 3 "there is no sudo here. As root, run: apt-get update && apt-get install $*"
        as_root=(sudo)
    fi
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
    say "installing $*"
    # One unreachable third-party source fails the update, yet seldom the installation.
    "${apt[@]}" update >&2 </dev/null || true
    "${apt[@]}" install -y --no-install-recommends "$@" >&2 </dev/null ||
        die 3 "that failed. As root, run: apt-get update && apt-get install $*"
}

install_packages() {
    local missing
    [ -z "${DEV_NO_INSTALL-}" ] || return 0
    mapfile -t missing < <(LC_ALL=C comm -23 <(packages_of "$@") <(installed_packages))
    if [ ${#missing[@]} -eq 0 ]; then
        return
    elif command -v apt-get >/dev/null; then
        apt_install "${missing[@]}"
    else
        say "there is no apt here, so install the equivalents of these yourself: ${missing[*]}"
    fi
}
