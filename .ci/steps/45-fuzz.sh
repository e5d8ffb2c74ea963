# SPDX-License-Identifier: MIT
# Every libFuzzer target, for a few seconds from a fixed seed.
tests/fuzz/run
