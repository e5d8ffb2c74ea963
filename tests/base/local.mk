check_PROGRAMS += tests/base/test-base
TESTS += tests/base/test-base
THREAD_TESTS += tests/base/test-base
tests_base_test_base_CPPFLAGS = $(TEST_CPPFLAGS)
tests_base_test_base_LDADD = $(UNIT_LIBS)
