# rogue.so takes its misbehaviour from its file's name. The other two lack its entry symbol.
check_LTLIBRARIES += tests/plugin/rogue.la tests/plugin/next-entry.la tests/plugin/no-entry.la
tests_plugin_rogue_la_SOURCES = tests/plugin/rogue.c tests/plugin/mischief.c tests/plugin/mischief.h
tests_plugin_rogue_la_LDFLAGS = $(TEST_PLUGIN_LINK_FLAGS)
tests_plugin_next_entry_la_SOURCES = tests/plugin/other-entry.c
tests_plugin_next_entry_la_CPPFLAGS = -DENTRY=interop_plugin_entry_v2
tests_plugin_next_entry_la_LDFLAGS = $(TEST_PLUGIN_LINK_FLAGS)
tests_plugin_no_entry_la_SOURCES = tests/plugin/other-entry.c
tests_plugin_no_entry_la_CPPFLAGS = -DENTRY=interop_plugin_entry
tests_plugin_no_entry_la_LDFLAGS = $(TEST_PLUGIN_LINK_FLAGS)

check_PROGRAMS += tests/plugin/test-rogues
TESTS += tests/plugin/test-rogues tests/plugin/test-bad-plugins.py
NATIVE_TESTS += tests/plugin/test-rogues
EXTRA_DIST += tests/plugin/rogues.txt tests/plugin/test-bad-plugins.py
tests_plugin_test_rogues_SOURCES = tests/plugin/test-rogues.c
tests_plugin_test_rogues_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plugin_test_rogues_LDADD = $(UNIT_LIBS)
