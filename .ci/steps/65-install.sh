# SPDX-License-Identifier: MIT
# From a clone, from the tarball and from Debian packages, it installs and works as an ordinary user.
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
chmod 755 "$outside"
umask 022

# install_from SOURCE PREFIX [CONFIGURE_FLAG...]
install_from() (
    mkdir "$1/build" && cd "$1/build"
    export CCACHE_BASEDIR=$1
    ../configure -q --prefix="$2" CC='ccache gcc' CFLAGS=-O0 "${@:3}" 2>&1 |
        sed "/cannot remove 'core'/d"
    make -s -j"$(nproc)" >/dev/null
    make -s install >/dev/null 2>&1
)

git clone -q "file://$root" "$outside/clone"
(cd "$outside/clone" && autoreconf -i >/dev/null 2>&1)
install_from "$outside/clone" "$outside/from-clone" --without-cuda

DEB_BUILD_OPTIONS=noopt CC='ccache gcc' CCACHE_BASEDIR=$build/packages ./dev package |
    xargs -I{} dpkg-deb -x {} "$outside/from-packages"

release=$(make_variable distdir)
tar -xf "$build/$release.tar.gz" --no-same-owner -C "$outside"
install_from "$outside/$release" "$outside/installed" --without-cuda
mv "$outside/installed" "$outside/from-tarball"

rm -rf "$outside/clone" "${outside:?}/$release"
for prefix in from-clone from-tarball from-packages/usr; do
    tests/install/check-tree "$outside/$prefix"
done

# tests/stream/test-cublas.py builds the other CUDA example.
if nvcc=$(find_nvcc); then
    "$nvcc" -I"$outside/from-tarball/include" -L"$outside/from-tarball/lib" -o "$outside/resident-sum" \
        "$outside/from-tarball/share/doc/interop/examples/resident-sum.cu" -linterop
fi
