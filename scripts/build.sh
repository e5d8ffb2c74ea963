# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # whoever sources this sets $root, and sources packages.sh
# Configures and builds in $build, with all chatter on stderr.

build=$root/build

# The loader refuses a plugin that others can write, so the caller's umask will not do.
# Build `all` in a call of its own: it is a sub-make, which would race with other targets.
build() {
    (umask 022 && make -C "$build" -s --no-print-directory -j"$(nproc)" "$@" >&2 </dev/null) || {
        say "make $1 failed"
        return 3
    }
}

# Prints the words of a Makefile variable, one a line.
make_variable() {
    make -C "$build" -s --no-print-directory "print-$1" | xargs -r -n 1
}

in_test_environment() (
    eval "$(make -C "$build" -s --no-print-directory test-environment)"
    umask 022
    case $1 in
    *.py) exec "$(make_variable PYTHON)" "$@" ;;
    *.sh) exec bash "$@" ;;
    *) exec "$@" ;;
    esac
)

find_nvcc() {
    PATH=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin command -v nvcc
}

explain_missing_cuda() {
    find_nvcc >/dev/null && return
    say "no CUDA Toolkit was found, so the cuda plugin is left out. To get it, install
     nvidia-cuda-toolkit (Debian non-free, Ubuntu multiverse) or see
     https://developer.nvidia.com/cuda-downloads, then run this again."
}

generate_configure() {
    [ -x "$root/configure" ] && [ -f "$root/Makefile.in" ] && return
    (cd "$root" && autoreconf -i 2>&1 | sed '/installing\|copying file\|putting/d' >&2)
}

# What configure's findings depend on. Make itself notices changes to the sources.
configure_inputs() {
    LC_ALL=C comm -12 <(packages_of build test bench) <(installed_packages)
    find_nvcc || true
}

# Succeeds if $build/$1.stamp holds the text $2.
stamp_holds() {
    [ -f "$build/$1.stamp" ] && [ "$(<"$build/$1.stamp")" = "$2" ]
}

run_configure() {
    say "configuring"
    ../configure -q "$@" 2>&1 | sed "/cannot remove 'core'/d" >&2 ||
        die 3 "configure failed; $build/config.log has the details"
}

configure_build() (
    umask 022
    generate_configure || die 3 "autoreconf failed"
    mkdir -p "$build" && cd "$build" || exit 3
    local inputs flags=${CONFIGURE_FLAGS-}
    inputs=$(configure_inputs)
    # Objects made with other flags, or in a tree that has since moved, are of no use.
    local stale=''
    [ -z "$flags" ] || stamp_holds flags "$flags" || stale=yes
    [ ! -f root.stamp ] || stamp_holds root "$root" || stale=yes
    [ -z "$stale" ] && [ -f Makefile ] && stamp_holds inputs "$inputs" && return

    [ -n "$flags" ] || [ ! -x config.status ] || flags=$(./config.status --config)
    eval "run_configure $flags"
    [ -z "$stale" ] || build clean >/dev/null 2>&1
    [ -z "${CONFIGURE_FLAGS-}" ] || echo "$flags" >flags.stamp
    echo "$root" >root.stamp
    echo "$inputs" >inputs.stamp
    explain_missing_cuda
)

# Make may run automake and configure again, which is worth reading only if something is amiss.
refresh_makefile() {
    local said
    said=$(build Makefile 2>&1) || die 3 "$said"
    grep -i warning <<<"$said" >&2 || true
}

# Installs these groups of packages, and leaves $build configured and its Makefile current.
prepare() {
    case $root in
    *[[:space:]\"\#\$\&\'\`\\]*)
        die 3 "Autotools cannot build under '$root': move it to a path with no spaces or quotes"
        ;;
    esac
    install_packages "$@"
    configure_build
    refresh_makefile
}

# Prints the wheel's path. `pip install` names its own Python, which may be the only one with headers.
build_wheel() (
    local plugins
    umask 022
    build generated-sources || return
    build wheel-parts ${WHEEL_PYTHON_INCLUDE:+"PYTHON_INCLUDE=$WHEEL_PYTHON_INCLUDE"} || return
    mapfile -t plugins < <(make_variable plugin_LTLIBRARIES)
    "${WHEEL_PYTHON:-$(make_variable PYTHON)}" "$root/bindings/python/backend/pack_wheel.py" \
        "$build" "${plugins[@]}"
)

# run_tests 'TEST...' [VARIABLE=VALUE...]: ends with the skips and the totals.
run_tests() {
    local tests status=0
    read -ra tests <<<"$1"
    build all "${@:2}" && build test-programs "${@:2}" || return
    find "$build" -name '*.trs' -delete
    build check TESTS="$1" "${@:2}" || status=1
    python3 "$root/scripts/summary.py" "$build" "${tests[@]}" || status=1
    return "$status"
}
