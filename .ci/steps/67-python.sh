# SPDX-License-Identifier: MIT
# `pip install` of the checkout builds the wheel, which is tested outside it. The reference builds.
# PyTorch downloads while the rest runs.
tests/python/run fetch &
fetch=$!
./dev reference
tests/python/run debian
wait "$fetch"
tests/python/run conda
