EXTRA_DIST += tests/vulkan/packages.txt tests/vulkan/test-vulkan.py
TESTS += tests/vulkan/test-vulkan.py
GPU_TESTS += tests/vulkan/test-vulkan.py

if HAVE_VULKAN
VULKAN_EXAMPLE_SHADERS = tests/vulkan/render.spv.h tests/vulkan/snapshot.spv.h
BUILT_SOURCES += $(VULKAN_EXAMPLE_SHADERS)
CLEANFILES += $(VULKAN_EXAMPLE_SHADERS)
tests/vulkan/%.spv.h: share/examples/vulkan/%.comp
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(GLSLANG) --quiet -V --vn $*_code -o $@ $<

check_LTLIBRARIES += tests/vulkan/faulty-loader.la tests/vulkan/libgpu.la
tests_vulkan_faulty_loader_la_CPPFLAGS = $(AM_CPPFLAGS) $(VULKAN_CFLAGS)
tests_vulkan_faulty_loader_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
tests_vulkan_libgpu_la_SOURCES = share/examples/vulkan/gpu.c
tests_vulkan_libgpu_la_CPPFLAGS = $(AM_CPPFLAGS) $(VULKAN_CFLAGS)
tests_vulkan_libgpu_la_LIBADD = $(VULKAN_LIBS)

check_PROGRAMS += tests/vulkan/render tests/vulkan/snapshot
tests_vulkan_render_SOURCES = share/examples/vulkan/render.c
tests_vulkan_render_CPPFLAGS = $(AM_CPPFLAGS) $(VULKAN_CFLAGS) -Itests/vulkan
tests_vulkan_render_LDADD = tests/vulkan/libgpu.la libinterop.la
tests_vulkan_snapshot_SOURCES = share/examples/vulkan/snapshot.c
tests_vulkan_snapshot_CPPFLAGS = $(tests_vulkan_render_CPPFLAGS)
tests_vulkan_snapshot_LDADD = $(tests_vulkan_render_LDADD)

check_PROGRAMS += tests/vulkan/test-frames
TESTS += tests/vulkan/test-frames
GPU_TESTS += tests/vulkan/test-frames
NATIVE_TESTS += tests/vulkan/test-frames
tests_vulkan_test_frames_CPPFLAGS = $(TEST_CPPFLAGS) $(VULKAN_CFLAGS)
tests_vulkan_test_frames_LDADD = tests/vulkan/libgpu.la $(UNIT_LIBS)

if HAVE_CUDA
BENCHMARKS += tests/bench/bench-vulkan
EXTRA_PROGRAMS += tests/bench/bench-vulkan
tests_bench_bench_vulkan_CPPFLAGS = $(CUDA_TEST_CPPFLAGS) $(VULKAN_CFLAGS)
tests_bench_bench_vulkan_LDADD = tests/vulkan/libgpu.la tests/cuda/librig.la $(BENCH_LIBS)
endif
endif
