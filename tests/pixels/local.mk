check_LTLIBRARIES += tests/pixels/libfixture.la
tests_pixels_libfixture_la_SOURCES = tests/pixels/fixture.c tests/pixels/fixture.h
tests_pixels_libfixture_la_CPPFLAGS = $(TEST_CPPFLAGS)
PIXELS_LIBS = tests/pixels/libfixture.la $(UNIT_LIBS)

PIXELS_TESTS = tests/pixels/test-arrays tests/pixels/test-convert tests/pixels/test-crc32 \
	tests/pixels/test-picture tests/pixels/test-zscale
check_PROGRAMS += $(PIXELS_TESTS)
TESTS += $(PIXELS_TESTS)
THREAD_TESTS += tests/pixels/test-arrays tests/pixels/test-crc32
NATIVE_TESTS += tests/pixels/test-zscale
tests_pixels_test_arrays_CPPFLAGS = $(TEST_CPPFLAGS)
tests_pixels_test_arrays_LDADD = $(PIXELS_LIBS)
tests_pixels_test_convert_CPPFLAGS = $(TEST_CPPFLAGS)
tests_pixels_test_convert_LDADD = $(PIXELS_LIBS) -lm
tests_pixels_test_crc32_CPPFLAGS = $(TEST_CPPFLAGS)
tests_pixels_test_crc32_LDADD = $(PIXELS_LIBS) -lz
tests_pixels_test_picture_CPPFLAGS = $(TEST_CPPFLAGS)
tests_pixels_test_picture_LDADD = $(PIXELS_LIBS)
tests_pixels_test_zscale_CPPFLAGS = $(TEST_CPPFLAGS)
tests_pixels_test_zscale_LDADD = $(PIXELS_LIBS) -lm

BENCHMARKS += tests/bench/bench-pixels
EXTRA_PROGRAMS += tests/bench/bench-pixels
PIXELS_BENCH_SOURCES = tests/bench/pixels.c tests/bench/pixels.h
tests_bench_bench_pixels_SOURCES = tests/bench/bench-pixels.c $(PIXELS_BENCH_SOURCES)
tests_bench_bench_pixels_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_bench_pixels_LDADD = $(BENCH_LIBS) -lz

if HAVE_CUDA
# The same tests, with the fixture's memories on a real GPU.
check_LTLIBRARIES += tests/pixels/libgpu.la
tests_pixels_libgpu_la_SOURCES = tests/pixels/fixture.c tests/pixels/fixture.h
tests_pixels_libgpu_la_CPPFLAGS = $(CUDA_TEST_CPPFLAGS) -DON_GPU
PIXELS_GPU_LIBS = tests/pixels/libgpu.la tests/cuda/librig.la $(UNIT_LIBS)

PIXELS_GPU_TESTS = tests/pixels/test-gpu-arrays tests/pixels/test-gpu-convert \
	tests/pixels/test-gpu-crc32 tests/pixels/test-gpu-picture
check_PROGRAMS += $(PIXELS_GPU_TESTS)
TESTS += $(PIXELS_GPU_TESTS)
GPU_TESTS += $(PIXELS_GPU_TESTS)
tests_pixels_test_gpu_arrays_SOURCES = tests/pixels/test-arrays.c
tests_pixels_test_gpu_arrays_CPPFLAGS = $(TEST_CPPFLAGS)
tests_pixels_test_gpu_arrays_LDADD = $(PIXELS_GPU_LIBS)
tests_pixels_test_gpu_convert_SOURCES = tests/pixels/test-convert.c
tests_pixels_test_gpu_convert_CPPFLAGS = $(TEST_CPPFLAGS)
tests_pixels_test_gpu_convert_LDADD = $(PIXELS_GPU_LIBS) -lm
tests_pixels_test_gpu_crc32_SOURCES = tests/pixels/test-crc32.c
tests_pixels_test_gpu_crc32_CPPFLAGS = $(TEST_CPPFLAGS)
tests_pixels_test_gpu_crc32_LDADD = $(PIXELS_GPU_LIBS) -lz
tests_pixels_test_gpu_picture_SOURCES = tests/pixels/test-picture.c
tests_pixels_test_gpu_picture_CPPFLAGS = $(TEST_CPPFLAGS)
tests_pixels_test_gpu_picture_LDADD = $(PIXELS_GPU_LIBS)

BENCHMARKS += tests/bench/bench-pixels-gpu tests/bench/bench-pixels-torch.py
EXTRA_PROGRAMS += tests/bench/bench-pixels-gpu
tests_bench_bench_pixels_gpu_SOURCES = tests/bench/bench-pixels-gpu.c $(PIXELS_BENCH_SOURCES)
nodist_tests_bench_bench_pixels_gpu_SOURCES = tests/bench/floor_kernels_fatbin.c
tests_bench_bench_pixels_gpu_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_bench_bench_pixels_gpu_LDADD = tests/bench/libbench.la $(CUDA_RIG_LIBS)
CLEANFILES += tests/bench/floor_kernels_fatbin.c tests/bench/floor_kernels.fatbin
endif
EXTRA_DIST += tests/bench/bench-pixels-torch.py tests/bench/floor_kernels.cu
