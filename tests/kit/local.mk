# breaker.so takes the rule that it breaks from its file's name.
check_LTLIBRARIES += tests/kit/breaker.la
tests_kit_breaker_la_SOURCES = tests/kit/breaker.c tests/kit/breaker.h \
	tests/kit/breaker_flow.c tests/kit/breaker_kinds.c tests/kit/breaker_memory.c
tests_kit_breaker_la_LDFLAGS = $(TEST_PLUGIN_LINK_FLAGS)

KIT_TESTS = tests/kit/test-check-plugin.py tests/kit/test-new-plugin.py
TESTS += $(KIT_TESTS) tests/kit/test-gpu.py
GPU_TESTS += tests/kit/test-gpu.py
EXTRA_DIST += $(KIT_TESTS) tests/kit/test-gpu.py tests/abi
