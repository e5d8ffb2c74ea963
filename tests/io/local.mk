check_PROGRAMS += tests/io/test-io
TESTS += tests/io/test-io
THREAD_TESTS += tests/io/test-io
tests_io_test_io_CPPFLAGS = $(TEST_CPPFLAGS)
tests_io_test_io_LDADD = $(UNIT_LIBS)

IO_SCRIPT_TESTS = tests/io/test-matrix.py tests/io/test-matrix-gpu.py tests/io/test-pipe.py \
	tests/io/test-soak.py tests/io/test-tutorial.py
GPU_TESTS += tests/io/test-matrix-gpu.py
TESTS += $(IO_SCRIPT_TESTS)
EXTRA_DIST += $(IO_SCRIPT_TESTS) tests/support/matrix.py

check_PROGRAMS += share/examples/first-frames share/examples/draw share/examples/relay
share_examples_first_frames_LDADD = libinterop.la
share_examples_draw_LDADD = libinterop.la
share_examples_relay_LDADD = libinterop.la

check_PROGRAMS += tests/io/test-chain
TESTS += tests/io/test-chain
THREAD_TESTS += tests/io/test-chain
NATIVE_TESTS += tests/io/test-chain
tests_io_test_chain_SOURCES = tests/io/test-chain.c tests/support/scarcity.c
tests_io_test_chain_CPPFLAGS = $(TEST_CPPFLAGS)
tests_io_test_chain_LDADD = $(UNIT_LIBS)
tests_io_test_chain_LDFLAGS = $(SCARCITY_LINK_FLAGS)

BENCHMARKS += tests/bench/bench-io
EXTRA_PROGRAMS += tests/bench/bench-io
tests_bench_bench_io_SOURCES = tests/bench/bench-io.c tests/bench/bench-io.h
tests_bench_bench_io_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_bench_io_LDADD = $(BENCH_LIBS)
if HAVE_CUDA
tests_bench_bench_io_SOURCES += tests/bench/bench-io-gpu.c
tests_bench_bench_io_CPPFLAGS += $(CUDA_TEST_CPPFLAGS) -DBENCH_WITH_CUDA
tests_bench_bench_io_LDADD += tests/cuda/librig.la
endif
