VERIFY_TESTS = tests/verify/test-pattern tests/verify/test-table tests/verify/test-faults \
	tests/verify/test-property
check_PROGRAMS += $(VERIFY_TESTS)
TESTS += $(VERIFY_TESTS)

check_LTLIBRARIES += tests/verify/librig.la
tests_verify_librig_la_SOURCES = tests/verify/rig.c tests/verify/rig.h
tests_verify_librig_la_CPPFLAGS = $(TEST_CPPFLAGS)

tests_verify_test_pattern_CPPFLAGS = $(TEST_CPPFLAGS)
tests_verify_test_pattern_LDADD = $(UNIT_LIBS)
tests_verify_test_table_CPPFLAGS = $(TEST_CPPFLAGS)
tests_verify_test_table_LDADD = tests/verify/librig.la $(UNIT_LIBS)
tests_verify_test_faults_CPPFLAGS = $(TEST_CPPFLAGS)
tests_verify_test_faults_LDADD = tests/verify/librig.la $(UNIT_LIBS)
tests_verify_test_property_CPPFLAGS = $(TEST_CPPFLAGS)
tests_verify_test_property_LDADD = tests/verify/librig.la $(UNIT_LIBS)
