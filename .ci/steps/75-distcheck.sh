# SPDX-License-Identifier: MIT
# The tarball holds every file, and builds, installs and cleans up. This is also the clang build.
# It builds every test, but runs only the quick ones on the tree's shape.
prepare
umask 022
export CCACHE_BASEDIR=$build
build distcheck TESTS="$(make_variable TREE_TESTS | xargs)" \
    DISTCHECK_CONFIGURE_FLAGS="-q --enable-werror CC='ccache clang' CFLAGS=-O0" \
    2>"$build/distcheck.txt" || die 1 "$(tail -n 80 "$build/distcheck.txt")"

if git rev-parse --git-dir >/dev/null 2>&1; then
    tarball=$build/$(make_variable distdir).tar.gz
    missing=$(comm -23 <(git ls-files | grep -vE '^\.(ci/|git)' | sort) \
        <(tar -tf "$tarball" | cut -d / -f 2- | sort))
    [ -z "$missing" ] || die 1 "no local.mk puts these in the tarball: $(xargs <<<"$missing")"
fi

declared=$(make_variable pkginclude_HEADERS && make_variable noinst_HEADERS)
for header in core/include/interop/*.h; do
    grep -qxF "$header" <<<"$declared" ||
        die 1 "$header is neither installed nor listed in noinst_HEADERS"
done
