check_LTLIBRARIES += tests/support/libscarcity.la
tests_support_libscarcity_la_SOURCES = tests/support/scarcity.c tests/support/scarcity.h
tests_support_libscarcity_la_CPPFLAGS = $(TEST_CPPFLAGS)
SCARCITY_LINK_FLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=mmap

check_LTLIBRARIES += tests/survey/ledger.la
tests_survey_ledger_la_LDFLAGS = $(TEST_PLUGIN_LINK_FLAGS)

check_PROGRAMS += tests/survey/test-unwinding
TESTS += tests/survey/test-unwinding
tests_survey_test_unwinding_CPPFLAGS = $(TEST_CPPFLAGS)
tests_survey_test_unwinding_LDFLAGS = $(SCARCITY_LINK_FLAGS)
tests_survey_test_unwinding_LDADD = tests/support/libscarcity.la $(UNIT_LIBS)

check_PROGRAMS += tests/survey/test-callers
TESTS += tests/survey/test-callers
NATIVE_TESTS += tests/survey/test-callers
THREAD_TESTS += tests/survey/test-callers
tests_survey_test_callers_CPPFLAGS = $(TEST_CPPFLAGS)
tests_survey_test_callers_LDADD = $(UNIT_LIBS)
