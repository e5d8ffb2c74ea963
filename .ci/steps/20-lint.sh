# SPDX-License-Identifier: MIT
./dev lint
