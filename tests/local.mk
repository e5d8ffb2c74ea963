# Each area has a directory. A C test defines test_suite() and links UNIT_LIBS; a test that cannot
# run on this machine says why and exits 77. Besides TESTS, a test may join these:
# It needs a GPU, so `./dev bundle` packs it.
GPU_TESTS =
# It starts threads, so it also runs under ThreadSanitizer.
THREAD_TESTS =
# It is a C test that cannot run under qemu-user, say because it runs other programs of ours.
NATIVE_TESTS =

# Programs named tests/bench/bench-NAME, which join EXTRA_PROGRAMS too.
BENCHMARKS =
CLEANFILES += $(EXTRA_PROGRAMS)
check-local: $(BENCHMARKS)

EXTRA_DIST += tests/packages.txt
TEST_CPPFLAGS = $(CORE_CPPFLAGS) -I$(top_srcdir)/tests $(CHECK_CFLAGS)
UNIT_LIBS = tests/support/libsupport.la libcore.la $(CHECK_LIBS)

TEST_EXTENSIONS = .py .sh
# With -v, unittest names the cases that it skips.
PY_LOG_COMPILER = $(SHELL) -c 'exec $(PYTHON) "$$0" -v'
SH_LOG_COMPILER = bash
TEST_WORKER = $(abs_top_builddir)/probes/interop-worker
AM_TESTS_ENVIRONMENT = \
	umask 022; \
	export INTEROP_BUILD_DIR='$(abs_top_builddir)' INTEROP_SOURCE_DIR='$(abs_top_srcdir)' \
	INTEROP_WORKER='$(TEST_WORKER)' \
	INTEROP_PLUGIN_PATH='$(abs_top_builddir)/.libs/interop/plugins' \
	PYTHONPATH='$(abs_top_srcdir)/tests/support' PYTHONDONTWRITEBYTECODE=1;

check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = tests/support/unit.c tests/support/unit.h
tests_support_libsupport_la_CPPFLAGS = $(TEST_CPPFLAGS)
if !HAVE_CHECK
$(tests_support_libsupport_la_OBJECTS): missing-check
missing-check:
	@echo 'The tests need Check (Debian: check). Install it and run configure again.' >&2; exit 1
endif

include tests/base/local.mk
include tests/verify/local.mk
include tests/survey/local.mk
include tests/sim/local.mk
include tests/cuda/local.mk
include tests/probe/local.mk
include tests/bench/local.mk
include tests/tree/local.mk
include tests/memory/local.mk
include tests/video/local.mk
include tests/frame/local.mk
include tests/io/local.mk
include tests/pixels/local.mk
include tests/verbs/local.mk
include tests/v4l2/local.mk
include tests/lab/local.mk
include tests/channel/local.mk
include tests/ffmpeg/local.mk
include tests/vulkan/local.mk
include tests/fleet/local.mk
include tests/topology/local.mk
include tests/fuzz/local.mk
include tests/ipc/local.mk
include tests/stream/local.mk
include tests/roce/local.mk
include tests/plugin/local.mk
include tests/kinds/local.mk
include tests/kit/local.mk
include tests/gstreamer/local.mk
include tests/aja/local.mk
include tests/python/local.mk
include tests/install/local.mk
