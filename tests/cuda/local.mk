EXTRA_DIST += tests/cuda/test_conditions.py

if HAVE_CUDA
# For any test or benchmark that needs a GPU: see bare.h and rig.h. Neither needs Check.
CUDA_TEST_CPPFLAGS = $(TEST_CPPFLAGS) -I$(top_srcdir)/vendors $(CUDA_CPPFLAGS)
CUDA_RIG_LIBS = tests/cuda/librig.la libcore.la
check_LTLIBRARIES += tests/cuda/librig.la
tests_cuda_librig_la_SOURCES = tests/cuda/bare.c tests/cuda/bare.h tests/cuda/rig.c \
	tests/cuda/rig.h tests/cuda/rung.c tests/cuda/rung.h vendors/cuda/functions.c
tests_cuda_librig_la_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)

check_LTLIBRARIES += tests/cuda/fake-driver.la
tests_cuda_fake_driver_la_SOURCES = tests/cuda/fake-driver.c
tests_cuda_fake_driver_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_cuda_fake_driver_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere

check_PROGRAMS += tests/cuda/start-plugin
tests_cuda_start_plugin_CPPFLAGS = $(CORE_CPPFLAGS)
tests_cuda_start_plugin_LDADD = libcore.la
TESTS += tests/cuda/test_conditions.py

EXTRA_PROGRAMS += tests/cuda/bench-cuda
BENCHMARKS += tests/cuda/bench-cuda
tests_cuda_bench_cuda_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_cuda_bench_cuda_LDADD = $(CUDA_RIG_LIBS)

if HAVE_CHECK
check_PROGRAMS += tests/cuda/test-wait
TESTS += tests/cuda/test-wait
tests_cuda_test_wait_SOURCES = tests/cuda/test-wait.c vendors/cuda/driver.c \
	vendors/cuda/functions.c vendors/cuda/wait.c
tests_cuda_test_wait_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_cuda_test_wait_LDADD = $(UNIT_LIBS)

CUDA_TESTS = tests/cuda/test-kernels tests/cuda/test-memory tests/cuda/test-peer \
	tests/cuda/test-queue tests/cuda/test-rungs
check_PROGRAMS += $(CUDA_TESTS)
TESTS += $(CUDA_TESTS)
GPU_TESTS += $(CUDA_TESTS)
tests_cuda_test_kernels_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_cuda_test_kernels_LDADD = tests/cuda/librig.la $(UNIT_LIBS)
tests_cuda_test_memory_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_cuda_test_memory_LDADD = tests/cuda/librig.la $(UNIT_LIBS)
tests_cuda_test_peer_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_cuda_test_peer_LDADD = tests/cuda/librig.la $(UNIT_LIBS)
tests_cuda_test_queue_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_cuda_test_queue_LDADD = tests/cuda/librig.la $(UNIT_LIBS)
tests_cuda_test_rungs_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_cuda_test_rungs_LDADD = tests/cuda/librig.la $(UNIT_LIBS)
endif
endif
