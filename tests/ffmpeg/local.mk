FFMPEG_TESTS = tests/ffmpeg/test-bad-clips.py tests/ffmpeg/test-media-sink.py \
	tests/ffmpeg/test-media-source.py
TESTS += $(FFMPEG_TESTS)
EXTRA_DIST += $(FFMPEG_TESTS) tests/ffmpeg/clips.py tests/ffmpeg/packages.txt
