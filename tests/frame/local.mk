check_PROGRAMS += tests/frame/test-frame
TESTS += tests/frame/test-frame
THREAD_TESTS += tests/frame/test-frame
tests_frame_test_frame_CPPFLAGS = $(TEST_CPPFLAGS)
tests_frame_test_frame_LDADD = $(UNIT_LIBS)
