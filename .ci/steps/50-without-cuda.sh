# SPDX-License-Identifier: MIT
# A toolkit on the build machine can hide a dependency on it.
use_thread_build
run_only "$(make_variable TREE_TESTS | xargs)"
[ ! -e "$build/.libs/interop/plugins/cuda.so" ] || die 1 "--without-cuda built the cuda plugin"
# The GStreamer elements have a header of their own with such a name.
! grep -rlP --include='*.Po' --include='*.Plo' '(?<!bindings/gstreamer)/cuda[a-z_]*\.h' "$build" ||
    die 1 "those were compiled against the toolkit's headers"
"$build/probes/interop-probe" --simulate=honest --frame-size 65536 --device sim:honest \
    --memory sim:gpu --require rdma-dmabuf --require-verified >/dev/null

# Even with the toolkit, everything must start where there is no driver.
build=$root/build
prepare
build all
build test-programs
find "$build" -type f -executable | while read -r file; do
    dynamic=$(readelf -d "$file" 2>/dev/null) || continue
    [[ $dynamic != *'library: [libcuda'* ]] || die 1 "$file lists libcuda as NEEDED"
done
