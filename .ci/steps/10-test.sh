# SPDX-License-Identifier: MIT
./dev test
./dev run >/dev/null
