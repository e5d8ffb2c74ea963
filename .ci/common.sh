# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2119,SC2154 # .ci/run sets $root
# What each step starts with. A step runs in the root, under `set -euo pipefail`.

# shellcheck source=scripts/packages.sh
. "$root/scripts/packages.sh"
# shellcheck source=scripts/build.sh
. "$root/scripts/build.sh"

# use_build NAME CONFIGURE_FLAG...: makes build-NAME the $build, configuring it only once.
use_build() {
    build=$root/build-$1
    CONFIGURE_FLAGS=$(printf '%q ' --enable-werror "${@:2}") prepare
}

# use_sanitizer_build NAME 'CC_FLAGS' [CONFIGURE_FLAG...]: libtool passes on CC's flags whole.
use_sanitizer_build() {
    use_build "$1" CC="ccache gcc $2" CFLAGS='-O1 -g1 -fno-omit-frame-pointer' "${@:3}"
}

# Also the build without CUDA.
use_thread_build() {
    use_sanitizer_build threads -fsanitize=thread --without-cuda
}

# run_only 'TEST...' [VARIABLE=VALUE...]: builds no other test, and no benchmark.
run_only() {
    local wanted
    wanted=$(comm -23 <(make_variable check_PROGRAMS | sort -u) \
        <(comm -23 <(make_variable TESTS | sort -u) <(xargs -n 1 <<<"$1" | sort -u)) | xargs)
    run_tests "$1" check_PROGRAMS="$wanted" BENCHMARKS= "${@:2}"
}

# with_sanitizer_reports COMMAND...: fails on a report from any process. A worker's death is a
# verdict that a test may expect, so the tests' own results would not show them all.
with_sanitizer_reports() {
    local reports=$build/sanitizer-reports status=0
    rm -rf "$reports" && mkdir -m 1777 "$reports"
    # Some plugins crash on purpose, and the tests expect to see the signal.
    local options=log_path=$reports/report:handle_segv=0:handle_sigbus=0:handle_sigfpe=0
    options+=:allocator_may_return_null=1
    ASAN_OPTIONS=$options:handle_sigill=1:detect_stack_use_after_return=1 \
        TSAN_OPTIONS=$options:halt_on_error=1:suppressions=$root/.ci/races.txt "$@" || status=$?
    local found
    found=$(grep -rlE 'ERROR: |WARNING: ThreadSanitizer' "$reports") ||
        return "$status"
    head -n 5 <<<"$found" | xargs -d '\n' head -v -n 60
    die 1 "the sanitizers wrote $(wc -l <<<"$found") reports in $reports"
}
