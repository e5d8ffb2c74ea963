# SPDX-License-Identifier: MIT
./dev lab
