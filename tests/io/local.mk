check_PROGRAMS += tests/io/test-io
TESTS += tests/io/test-io
THREAD_TESTS += tests/io/test-io
tests_io_test_io_CPPFLAGS = $(TEST_CPPFLAGS)
tests_io_test_io_LDADD = $(UNIT_LIBS)

IO_SCRIPT_TESTS = tests/io/test-pipe.py tests/io/test-tutorial.py
TESTS += $(IO_SCRIPT_TESTS)
EXTRA_DIST += $(IO_SCRIPT_TESTS)

check_PROGRAMS += share/examples/first-frames share/examples/draw share/examples/relay
share_examples_first_frames_LDADD = libinterop.la
share_examples_draw_LDADD = libinterop.la
share_examples_relay_LDADD = libinterop.la
