# SPDX-License-Identifier: MIT
# Every test under AddressSanitizer and UndefinedBehaviorSanitizer.
# Beside the former, gcc's runtime for the latter ignores log_path. So undefined behaviour traps,
# and shows as an "ILL" report whose first frame is the guilty line.
use_sanitizer_build address '-fsanitize=address,undefined -fsanitize-undefined-trap-on-error'
with_sanitizer_reports run_only "$(make_variable TESTS | xargs)"
