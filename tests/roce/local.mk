EXTRA_DIST += tests/roce/packages.txt tests/support/roce.py $(ROCE_SCRIPT_TESTS)
ROCE_SCRIPT_TESTS = tests/roce/test-pipe.py tests/roce/test-wire.py
ROCE_UNIT_TESTS = tests/roce/test-responder tests/roce/test-receiver tests/roce/test-canaries \
	tests/roce/test-checksums tests/roce/test-io tests/roce/test-stress
check_PROGRAMS += $(ROCE_UNIT_TESTS)
TESTS += $(ROCE_UNIT_TESTS) $(ROCE_SCRIPT_TESTS)
# Not test-stress: its NIC writes the ring while the ring is read, as a real one does.
THREAD_TESTS += tests/roce/test-canaries tests/roce/test-io
NATIVE_TESTS += tests/roce/test-io tests/roce/test-receiver tests/roce/test-stress

tests_roce_test_responder_SOURCES = tests/roce/test-responder.c $(UDP_PROTOCOL)
tests_roce_test_responder_CPPFLAGS = $(TEST_CPPFLAGS) -I$(top_srcdir)/vendors
tests_roce_test_responder_LDADD = $(UNIT_LIBS)

tests_roce_test_receiver_SOURCES = tests/roce/test-receiver.c tests/roce/rig.c tests/roce/rig.h
tests_roce_test_receiver_CPPFLAGS = $(TEST_CPPFLAGS)
tests_roce_test_receiver_LDFLAGS = $(SCARCITY_LINK_FLAGS)
tests_roce_test_receiver_LDADD = tests/support/libscarcity.la $(UNIT_LIBS)

ROCE_SOFT_NIC = \
	tests/roce/dma.h \
	tests/roce/rig.c tests/roce/rig.h \
	tests/roce/sensor.c tests/roce/sensor.h \
	tests/roce/soft-nic.c tests/roce/soft-nic.h

tests_roce_test_canaries_SOURCES = tests/roce/test-canaries.c $(ROCE_SOFT_NIC)
tests_roce_test_canaries_CPPFLAGS = $(TEST_CPPFLAGS)
tests_roce_test_canaries_LDFLAGS = -Wl,--wrap=memory_read
tests_roce_test_canaries_LDADD = $(UNIT_LIBS)

tests_roce_test_checksums_SOURCES = tests/roce/test-checksums.c $(ROCE_SOFT_NIC)
tests_roce_test_checksums_CPPFLAGS = $(TEST_CPPFLAGS)
tests_roce_test_checksums_LDADD = $(UNIT_LIBS)

tests_roce_test_io_CPPFLAGS = $(TEST_CPPFLAGS)
tests_roce_test_io_LDADD = $(UNIT_LIBS)

tests_roce_test_stress_SOURCES = tests/roce/test-stress.c $(ROCE_SOFT_NIC) $(UDP_PROTOCOL)
tests_roce_test_stress_CPPFLAGS = $(TEST_CPPFLAGS) -I$(top_srcdir)/vendors
tests_roce_test_stress_LDADD = $(UNIT_LIBS)

BENCHMARKS += tests/bench/bench-roce
EXTRA_PROGRAMS += tests/bench/bench-roce
tests_bench_bench_roce_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_bench_roce_LDADD = $(BENCH_LIBS)

include tests/roce/resident.mk
