# tally.so adds kinds of source and sink. The test also finds rogue.so, under names that make it crash.
check_LTLIBRARIES += tests/kinds/tally.la
tests_kinds_tally_la_SOURCES = tests/kinds/tally.c
tests_kinds_tally_la_LDFLAGS = $(TEST_PLUGIN_LINK_FLAGS)

check_PROGRAMS += tests/kinds/test-plugin-kinds
TESTS += tests/kinds/test-plugin-kinds
THREAD_TESTS += tests/kinds/test-plugin-kinds
NATIVE_TESTS += tests/kinds/test-plugin-kinds
tests_kinds_test_plugin_kinds_SOURCES = tests/kinds/test-plugin-kinds.c
tests_kinds_test_plugin_kinds_CPPFLAGS = $(TEST_CPPFLAGS)
tests_kinds_test_plugin_kinds_LDADD = $(UNIT_LIBS)
