check_LTLIBRARIES += tests/channel/rogue.la tests/channel/libfixture.la
tests_channel_rogue_la_SOURCES = tests/channel/rogue.c tests/channel/rogue.h
# Tests reach its controls, so it exports more than its entry.
tests_channel_rogue_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
check_LTLIBRARIES += tests/channel/faulty.la
tests_channel_faulty_la_SOURCES = tests/channel/faulty.c tests/channel/faulty.h
tests_channel_faulty_la_LDFLAGS = $(tests_channel_rogue_la_LDFLAGS)
tests_channel_libfixture_la_SOURCES = tests/channel/fixture.c tests/channel/fixture.h
tests_channel_libfixture_la_CPPFLAGS = $(TEST_CPPFLAGS)

CHANNEL_TESTS = tests/channel/test-flow tests/channel/test-watchdog tests/channel/test-device
check_PROGRAMS += $(CHANNEL_TESTS)
TESTS += $(CHANNEL_TESTS)
THREAD_TESTS += $(CHANNEL_TESTS)
NATIVE_TESTS += $(CHANNEL_TESTS)
tests_channel_test_flow_CPPFLAGS = $(TEST_CPPFLAGS)
tests_channel_test_flow_LDFLAGS = $(SCARCITY_LINK_FLAGS)
tests_channel_test_flow_LDADD = tests/channel/libfixture.la tests/support/libscarcity.la $(UNIT_LIBS)
EXTRA_tests_channel_test_flow_DEPENDENCIES = tests/channel/rogue.la
tests_channel_test_watchdog_CPPFLAGS = $(TEST_CPPFLAGS)
tests_channel_test_watchdog_LDADD = tests/channel/libfixture.la $(UNIT_LIBS)
EXTRA_tests_channel_test_watchdog_DEPENDENCIES = tests/channel/rogue.la
tests_channel_test_device_CPPFLAGS = $(TEST_CPPFLAGS)
tests_channel_test_device_LDFLAGS = $(SCARCITY_LINK_FLAGS)
tests_channel_test_device_LDADD = tests/channel/libfixture.la tests/support/libscarcity.la \
	$(UNIT_LIBS)
EXTRA_tests_channel_test_device_DEPENDENCIES = tests/channel/faulty.la

check_PROGRAMS += tests/channel/test-schedule tests/channel/test-sweep tests/channel/test-faults
TESTS += tests/channel/test-schedule tests/channel/test-sweep tests/channel/test-faults
NATIVE_TESTS += tests/channel/test-faults
tests_channel_test_schedule_CPPFLAGS = $(TEST_CPPFLAGS)
tests_channel_test_schedule_LDADD = $(UNIT_LIBS)
tests_channel_test_sweep_CPPFLAGS = $(TEST_CPPFLAGS)
tests_channel_test_sweep_LDADD = $(UNIT_LIBS)
tests_channel_test_faults_CPPFLAGS = $(TEST_CPPFLAGS)
tests_channel_test_faults_LDADD = tests/channel/libfixture.la $(UNIT_LIBS)
EXTRA_tests_channel_test_faults_DEPENDENCIES = tests/channel/faulty.la

check_PROGRAMS += tests/channel/test-memory
TESTS += tests/channel/test-memory
NATIVE_TESTS += tests/channel/test-memory
tests_channel_test_memory_CPPFLAGS = $(TEST_CPPFLAGS)
tests_channel_test_memory_LDADD = tests/channel/libfixture.la $(UNIT_LIBS)

# For the lab.
check_PROGRAMS += tests/channel/soft-roce
tests_channel_soft_roce_CPPFLAGS = $(TEST_CPPFLAGS)
tests_channel_soft_roce_LDADD = tests/channel/libfixture.la $(UNIT_LIBS)

TESTS += tests/channel/test-pipe.py
EXTRA_DIST += tests/channel/test-pipe.py tests/channel/packages.txt

check_PROGRAMS += share/examples/capture share/examples/playout
share_examples_capture_LDADD = libinterop.la
share_examples_playout_LDADD = libinterop.la

BENCHMARKS += tests/bench/bench-channel
EXTRA_PROGRAMS += tests/bench/bench-channel
tests_bench_bench_channel_SOURCES = tests/bench/bench-channel.c tests/bench/bench-channel.h \
	tests/bench/bench-channel-air.c
tests_bench_bench_channel_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_bench_channel_LDADD = $(BENCH_LIBS)

if HAVE_CUDA
tests_bench_bench_channel_SOURCES += tests/bench/bench-channel-gpu.c
tests_bench_bench_channel_CPPFLAGS += $(CUDA_TEST_CPPFLAGS) -DBENCH_WITH_CUDA
tests_bench_bench_channel_LDADD += tests/cuda/librig.la

if HAVE_CHECK
check_PROGRAMS += tests/channel/test-gpu
TESTS += tests/channel/test-gpu
GPU_TESTS += tests/channel/test-gpu
tests_channel_test_gpu_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_channel_test_gpu_LDADD = tests/channel/libfixture.la tests/cuda/librig.la $(UNIT_LIBS)
endif
endif
