EXTRA_DIST += tests/gstreamer/packages.txt tests/gstreamer/test-launch.py \
	tests/gstreamer/test-gpu.py tests/support/gstreamer.py
TESTS += tests/gstreamer/test-launch.py tests/gstreamer/test-gpu.py
GPU_TESTS += tests/gstreamer/test-gpu.py

GSTREAMER_TEST_CPPFLAGS = $(TEST_CPPFLAGS) $(GST_CFLAGS) -I$(top_srcdir)/bindings \
	-DSYSTEM_PLUGINS='"$(GST_PLUGINS_DIR)"'

if HAVE_GST_CHECK
check_LTLIBRARIES += tests/gstreamer/librig.la
tests_gstreamer_librig_la_SOURCES = tests/gstreamer/rig.c tests/gstreamer/rig.h
tests_gstreamer_librig_la_CPPFLAGS = $(GSTREAMER_TEST_CPPFLAGS)
# GStreamer's check library holds a copy of Check, so ours comes first.
GSTREAMER_TEST_LIBS = tests/gstreamer/librig.la tests/support/libsupport.la libinterop.la \
	$(CHECK_LIBS) $(GST_CHECK_LIBS) $(GST_LIBS)

GSTREAMER_TESTS = tests/gstreamer/test-source tests/gstreamer/test-sink \
	tests/gstreamer/test-audio tests/gstreamer/test-states tests/gstreamer/test-timeline
check_PROGRAMS += $(GSTREAMER_TESTS)
TESTS += $(GSTREAMER_TESTS)
NATIVE_TESTS += $(GSTREAMER_TESTS)
tests_gstreamer_test_source_CPPFLAGS = $(GSTREAMER_TEST_CPPFLAGS)
tests_gstreamer_test_source_LDADD = $(GSTREAMER_TEST_LIBS)
tests_gstreamer_test_sink_CPPFLAGS = $(GSTREAMER_TEST_CPPFLAGS)
tests_gstreamer_test_sink_LDADD = $(GSTREAMER_TEST_LIBS)
tests_gstreamer_test_audio_CPPFLAGS = $(GSTREAMER_TEST_CPPFLAGS)
tests_gstreamer_test_audio_LDADD = $(GSTREAMER_TEST_LIBS)
tests_gstreamer_test_states_CPPFLAGS = $(GSTREAMER_TEST_CPPFLAGS)
tests_gstreamer_test_states_LDADD = $(GSTREAMER_TEST_LIBS)
tests_gstreamer_test_timeline_SOURCES = tests/gstreamer/test-timeline.c bindings/gstreamer/timeline.c
tests_gstreamer_test_timeline_CPPFLAGS = $(GSTREAMER_TEST_CPPFLAGS)
tests_gstreamer_test_timeline_LDADD = $(GSTREAMER_TEST_LIBS)
endif

if HAVE_GSTREAMER
BENCHMARKS += tests/bench/bench-gstreamer
EXTRA_PROGRAMS += tests/bench/bench-gstreamer
tests_bench_bench_gstreamer_CPPFLAGS = $(GSTREAMER_TEST_CPPFLAGS)
tests_bench_bench_gstreamer_LDADD = $(BENCH_LIBS) $(GST_LIBS)
endif
