FFMPEG_TESTS = tests/ffmpeg/test-bad-clips.py tests/ffmpeg/test-media-sink.py \
	tests/ffmpeg/test-media-source.py
TESTS += $(FFMPEG_TESTS)
EXTRA_DIST += $(FFMPEG_TESTS) tests/ffmpeg/clips.py tests/ffmpeg/packages.txt

if HAVE_FFMPEG
BENCHMARKS += tests/bench/bench-media
endif
EXTRA_PROGRAMS += tests/bench/bench-media
tests_bench_bench_media_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_bench_media_LDADD = $(BENCH_LIBS)
