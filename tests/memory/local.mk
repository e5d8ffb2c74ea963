check_PROGRAMS += tests/memory/test-memory
TESTS += tests/memory/test-memory
THREAD_TESTS += tests/memory/test-memory
tests_memory_test_memory_CPPFLAGS = $(TEST_CPPFLAGS)
tests_memory_test_memory_LDADD = $(UNIT_LIBS)
