# SPDX-License-Identifier: MIT
# A cross-build, whose C tests run under qemu-user.
sysroot=$root/build-aarch64/sysroot
libdir=$sysroot/usr/lib/aarch64-linux-gnu

# apt gets a state of its own, so the machine's architectures and package lists stay as they are.
unpack_arm64_packages() (
    mkdir -p "$sysroot/apt/lists/partial" && cd "$sysroot/apt"
    local package apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$PWD"
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none)
    "${apt[@]}" update || true
    "${apt[@]}" download "$@" || die 1 "apt's sources offer no arm64 packages"
    for package in *.deb; do dpkg-deb -x "$package" "$sysroot"; done
    rm -rf "$sysroot/apt"
)

# script NAME COMMAND: there may be no binfmt handler to start qemu for us.
script() {
    # shellcheck disable=SC2016 # "$@" is for the script
    printf '#!/bin/sh\nexec %s "$@"\n' "$2" >"$build/$1"
    chmod 755 "$build/$1"
}

umask 022
[ -f "$libdir/pkgconfig/libdeflate.pc" ] ||
    unpack_arm64_packages check libcjson-dev libcjson1 libdeflate-dev libdeflate0 libsubunit-dev \
        libsubunit0 zlib1g zlib1g-dev
export PKG_CONFIG_LIBDIR=$libdir/pkgconfig PKG_CONFIG_SYSROOT_DIR=$sysroot
use_build aarch64 --build="$(gcc -dumpmachine)" --host=aarch64-linux-gnu --without-cuda \
    CC='ccache aarch64-linux-gnu-gcc' CFLAGS=-O2 CPPFLAGS="-isystem $sysroot/usr/include" \
    LDFLAGS="-L$libdir -Wl,-rpath,$libdir"

export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
script emulate "$build/libtool --mode=execute qemu-aarch64"
script worker "$build/emulate $build/probes/interop-worker"
tests=$(comm -23 <(make_variable TESTS | sort) <(make_variable NATIVE_TESTS | sort) |
    sed -E '/\.(py|sh)$/d' | xargs)
run_only "$tests" LOG_COMPILER="$build/emulate" TEST_WORKER="$build/worker"
