# The tests of order run twice: on sim:gpu, and with real kernels. See processor.h.
check_LTLIBRARIES += tests/stream/libstage.la tests/stream/libsim.la
tests_stream_libstage_la_SOURCES = tests/stream/stage.c tests/stream/stage.h
tests_stream_libstage_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_libsim_la_SOURCES = tests/stream/mix.h tests/stream/processor.h \
	tests/stream/processor-sim.c
tests_stream_libsim_la_CPPFLAGS = $(TEST_CPPFLAGS)
STREAM_SIM_LIBS = tests/stream/libstage.la tests/stream/libsim.la $(UNIT_LIBS)

STREAM_TESTS = tests/stream/test-ends \
	tests/stream/test-errors tests/stream/test-frames tests/stream/test-life \
	tests/stream/test-model tests/stream/test-order tests/stream/test-publish
check_PROGRAMS += $(STREAM_TESTS)
TESTS += $(STREAM_TESTS)
THREAD_TESTS += $(STREAM_TESTS)
NATIVE_TESTS += tests/stream/test-ends tests/stream/test-frames tests/stream/test-model
tests_stream_test_ends_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_ends_LDADD = $(STREAM_SIM_LIBS)
tests_stream_test_errors_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_errors_LDADD = $(STREAM_SIM_LIBS)
tests_stream_test_frames_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_frames_LDADD = $(STREAM_SIM_LIBS)
tests_stream_test_life_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_life_LDADD = $(STREAM_SIM_LIBS)
tests_stream_test_life_SOURCES = tests/stream/test-life.c tests/support/scarcity.c
tests_stream_test_life_LDFLAGS = $(SCARCITY_LINK_FLAGS)
tests_stream_test_model_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_model_LDADD = $(STREAM_SIM_LIBS)
tests_stream_test_order_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_order_LDADD = $(STREAM_SIM_LIBS)
tests_stream_test_publish_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_publish_LDADD = $(STREAM_SIM_LIBS)

check_PROGRAMS += share/examples/stream-order
share_examples_stream_order_LDADD = libinterop.la
TESTS += share/examples/stream-order tests/stream/test-cublas.py
GPU_TESTS += tests/stream/test-cublas.py
EXTRA_DIST += tests/stream/mix.cu tests/stream/test-cublas.py

BENCHMARKS += tests/bench/bench-stream
EXTRA_PROGRAMS += tests/bench/bench-stream
tests_bench_bench_stream_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_bench_stream_LDADD = tests/stream/libsim.la $(BENCH_LIBS)

if HAVE_CUDA
check_LTLIBRARIES += tests/stream/libgpu.la
tests_stream_libgpu_la_SOURCES = tests/stream/processor-cuda.c
nodist_tests_stream_libgpu_la_SOURCES = tests/stream/mix_fatbin.c
tests_stream_libgpu_la_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests/stream/mix_fatbin.c: tests/stream/mix.h
CLEANFILES += tests/stream/mix_fatbin.c tests/stream/mix.fatbin
STREAM_GPU_LIBS = tests/stream/libstage.la tests/stream/libgpu.la tests/cuda/librig.la $(UNIT_LIBS)

BENCHMARKS += tests/bench/bench-stream-cuda
EXTRA_PROGRAMS += tests/bench/bench-stream-cuda
tests_bench_bench_stream_cuda_SOURCES = tests/bench/bench-stream.c
tests_bench_bench_stream_cuda_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_bench_stream_cuda_LDADD = tests/stream/libgpu.la tests/cuda/librig.la $(BENCH_LIBS)

if HAVE_CHECK
STREAM_GPU_TESTS = tests/stream/test-ends-cuda \
	tests/stream/test-frames-cuda tests/stream/test-model-cuda \
	tests/stream/test-order-cuda tests/stream/test-publish-cuda
check_PROGRAMS += $(STREAM_GPU_TESTS)
TESTS += $(STREAM_GPU_TESTS)
GPU_TESTS += $(STREAM_GPU_TESTS)
tests_stream_test_ends_cuda_SOURCES = tests/stream/test-ends.c
tests_stream_test_ends_cuda_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_ends_cuda_LDADD = $(STREAM_GPU_LIBS)
tests_stream_test_frames_cuda_SOURCES = tests/stream/test-frames.c
tests_stream_test_frames_cuda_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_frames_cuda_LDADD = $(STREAM_GPU_LIBS)
tests_stream_test_model_cuda_SOURCES = tests/stream/test-model.c
tests_stream_test_model_cuda_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_model_cuda_LDADD = $(STREAM_GPU_LIBS)
tests_stream_test_order_cuda_SOURCES = tests/stream/test-order.c
tests_stream_test_order_cuda_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_order_cuda_LDADD = $(STREAM_GPU_LIBS)
tests_stream_test_publish_cuda_SOURCES = tests/stream/test-publish.c
tests_stream_test_publish_cuda_CPPFLAGS = $(TEST_CPPFLAGS)
tests_stream_test_publish_cuda_LDADD = $(STREAM_GPU_LIBS)
endif
endif
