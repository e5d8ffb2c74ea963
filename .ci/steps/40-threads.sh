# SPDX-License-Identifier: MIT
# THREAD_TESTS under ThreadSanitizer.
use_thread_build
with_sanitizer_reports run_only "$(make_variable THREAD_TESTS | xargs)"
