# SPDX-License-Identifier: MIT
# Every test under AddressSanitizer and UndefinedBehaviorSanitizer.
use_sanitizer_build address address,undefined
with_sanitizer_reports run_only "$(make_variable TESTS | xargs)"
