check_PROGRAMS += tests/video/test-video tests/video/test-side-data
TESTS += tests/video/test-video tests/video/test-side-data tests/video/test-layouts.py
EXTRA_DIST += tests/video/test-layouts.py
tests_video_test_video_CPPFLAGS = $(TEST_CPPFLAGS)
tests_video_test_video_LDADD = $(UNIT_LIBS)
tests_video_test_side_data_CPPFLAGS = $(TEST_CPPFLAGS)
tests_video_test_side_data_LDADD = $(UNIT_LIBS)
