# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Source this from bash to use the bundle's programs by hand.
INTEROP_BUNDLE=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
export INTEROP_BUNDLE
export INTEROP_PREFIX=$INTEROP_BUNDLE/prefix
export INTEROP_PLUGIN_PATH=$INTEROP_PREFIX/lib/interop/plugins
export INTEROP_WORKER=$INTEROP_PREFIX/lib/interop/interop-worker
export LD_LIBRARY_PATH=$INTEROP_PREFIX/lib:$INTEROP_BUNDLE/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export PATH=$INTEROP_PREFIX/bin:$PATH:/usr/local/cuda/bin
export PYTHONPATH=$INTEROP_BUNDLE/tests/support:$INTEROP_BUNDLE/python PYTHONDONTWRITEBYTECODE=1
