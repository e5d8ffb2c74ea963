# SPDX-License-Identifier: MIT
build=$root/build
prepare
build all
INTEROP_BUILD_DIR=$build tests/abi/check
