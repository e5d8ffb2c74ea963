# Each area has a directory. A C test defines test_suite() and links UNIT_LIBS; a test that cannot
# run on this machine exits 77. Those that need a GPU also join GPU_TESTS.
GPU_TESTS =
BENCHMARKS =
TEST_CPPFLAGS = $(CORE_CPPFLAGS) -I$(top_srcdir)/tests $(CHECK_CFLAGS)
UNIT_LIBS = tests/support/libsupport.la libcore.la $(CHECK_LIBS)

TEST_EXTENSIONS = .py .sh
PY_LOG_COMPILER = python3
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = \
	export INTEROP_BUILD_DIR='$(abs_top_builddir)' INTEROP_SOURCE_DIR='$(abs_top_srcdir)' \
	INTEROP_WORKER='$(abs_top_builddir)/probes/interop-worker' \
	INTEROP_PLUGIN_PATH='$(abs_top_builddir)/.libs/interop/plugins' \
	PYTHONPATH='$(abs_top_srcdir)/tests/support' PYTHONDONTWRITEBYTECODE=1;

check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = tests/support/unit.c tests/support/unit.h
tests_support_libsupport_la_CPPFLAGS = $(TEST_CPPFLAGS)

include tests/base/local.mk
include tests/verify/local.mk
include tests/survey/local.mk
include tests/sim/local.mk
include tests/cuda/local.mk
include tests/probe/local.mk
include tests/bench/local.mk
