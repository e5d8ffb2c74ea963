# SPDX-License-Identifier: MIT
./dev test
