#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: embed.sh NAME FILE. Prints C that defines the array NAME with the bytes of FILE.
set -eu
bytes=$(od -An -v -tu1 "$2")
echo "_Alignas(16) const unsigned char $1[] = {"
echo "$bytes" | sed 's/[0-9][0-9]*/&,/g'
echo "};"
