check_LTLIBRARIES += tests/ipc/librig.la
tests_ipc_librig_la_SOURCES = tests/ipc/rig.c tests/ipc/rig.h tests/support/scarcity.c
tests_ipc_librig_la_CPPFLAGS = $(TEST_CPPFLAGS)
IPC_LIBS = tests/ipc/librig.la $(UNIT_LIBS)

IPC_TESTS = tests/ipc/test-buffers tests/ipc/test-chaos tests/ipc/test-export \
	tests/ipc/test-transport
check_PROGRAMS += $(IPC_TESTS)
TESTS += $(IPC_TESTS)
THREAD_TESTS += tests/ipc/test-buffers tests/ipc/test-export tests/ipc/test-transport
NATIVE_TESTS += tests/ipc/test-buffers tests/ipc/test-chaos

tests_ipc_test_buffers_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_buffers_LDADD = $(IPC_LIBS)
tests_ipc_test_buffers_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_chaos_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_chaos_LDADD = $(IPC_LIBS)
tests_ipc_test_chaos_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_export_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_export_LDADD = $(IPC_LIBS)
tests_ipc_test_export_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_transport_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_transport_LDADD = $(IPC_LIBS)
tests_ipc_test_transport_LDFLAGS = $(SCARCITY_LINK_FLAGS)
