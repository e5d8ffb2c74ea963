# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
build=${INTEROP_BUILD_DIR:-$root/build}
frozen=$root/tests/abi/frozen
headers=$root/core/include
library=$build/.libs/libinterop.so
map=$root/core/libinterop.map
umask 022
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# What libcore defines, whatever the version script lets out.
defined_symbols() {
    nm -P --defined-only "$build/.libs/libcore.a" |
        awk '$1 ~ /^interop_/ && $2 ~ /[A-Z]/ { print $1 }' | LC_ALL=C sort -u
}

listed_symbols() {
    sed -n 's/^ *\(interop_[a-z0-9_]*\);$/\1/p' "$map" | LC_ALL=C sort
}

# describe LIBRARY HEADERS. abidiff passes anything that has no debug information.
describe() {
    [[ $(readelf -S "$1") == *.debug_info* ]] || die "$1 was built without -g"
    abidw --headers-dir "$2/interop" --drop-private-types --exported-interfaces-only \
        --drop-undefined-syms --no-corpus-path --no-comp-dir-path --no-show-locs --short-locs \
        --no-elf-needed --type-id-style hash "$1"
}

# describe_plugin_abi HEADERS. No function of the library takes a plugin's tables, so this one does.
describe_plugin_abi() {
    {
        printf '#include <interop/plugin_%s.h>\n' share resident transport
        echo 'int takes(struct interop_plugin *plugin) { return !plugin; }'
    } | cc -g -shared -fPIC -I"$1" -x c - -o "$scratch/sample.so"
    describe "$scratch/sample.so" "$1"
}

# No suppression for appended members: it would hide swapped ones too.
same_abi() {
    abidiff --no-default-suppression --no-added-syms "$1" "$2"
}

# layout_holds HEADERS
layout_holds() {
    cc -std=c11 -fsyntax-only -I"$1" -x c "$frozen/layout.txt"
}
