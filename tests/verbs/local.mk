EXTRA_DIST += tests/verbs/test_listing.py

if HAVE_VERBS
TESTS += tests/verbs/test_listing.py

if HAVE_CHECK
VERBS_TEST_CPPFLAGS = $(TEST_CPPFLAGS) $(VERBS_CFLAGS)
check_LTLIBRARIES += tests/verbs/librig.la tests/verbs/libfake.la
tests_verbs_librig_la_SOURCES = tests/verbs/rig.c tests/verbs/rig.h
tests_verbs_librig_la_CPPFLAGS = $(VERBS_TEST_CPPFLAGS)
tests_verbs_libfake_la_SOURCES = tests/verbs/fake-device.c tests/verbs/fake-queues.c \
	tests/verbs/fake.h
tests_verbs_libfake_la_CPPFLAGS = $(VERBS_TEST_CPPFLAGS)

# Exported from the program, the fake's functions take the place of libibverbs' in the plugin.
VERBS_FAKE_LIBS = tests/verbs/librig.la tests/verbs/libfake.la $(UNIT_LIBS)
VERBS_TESTS = tests/verbs/test-faults tests/verbs/test-flow tests/verbs/test-hardware \
	tests/verbs/test-ports
check_PROGRAMS += $(VERBS_TESTS)
TESTS += $(VERBS_TESTS)
tests_verbs_test_faults_CPPFLAGS = $(VERBS_TEST_CPPFLAGS)
tests_verbs_test_faults_LDFLAGS = -export-dynamic
tests_verbs_test_faults_LDADD = $(VERBS_FAKE_LIBS)
tests_verbs_test_flow_CPPFLAGS = $(VERBS_TEST_CPPFLAGS)
tests_verbs_test_flow_LDFLAGS = -export-dynamic
tests_verbs_test_flow_LDADD = $(VERBS_FAKE_LIBS)
tests_verbs_test_hardware_CPPFLAGS = $(VERBS_TEST_CPPFLAGS)
tests_verbs_test_hardware_LDFLAGS = -export-dynamic
tests_verbs_test_hardware_LDADD = $(VERBS_FAKE_LIBS)
tests_verbs_test_ports_CPPFLAGS = $(VERBS_TEST_CPPFLAGS)
tests_verbs_test_ports_LDFLAGS = -export-dynamic
tests_verbs_test_ports_LDADD = $(VERBS_FAKE_LIBS)

# The lab runs this one.
check_PROGRAMS += tests/verbs/lab-flow
tests_verbs_lab_flow_SOURCES = tests/verbs/test-flow.c tests/verbs/lab-device.c
tests_verbs_lab_flow_CPPFLAGS = $(VERBS_TEST_CPPFLAGS)
tests_verbs_lab_flow_LDADD = tests/verbs/librig.la $(UNIT_LIBS)
endif
endif
