check_LTLIBRARIES += tests/sim/libfixture.la
tests_sim_libfixture_la_SOURCES = tests/sim/fixture.c tests/sim/fixture.h
tests_sim_libfixture_la_CPPFLAGS = $(TEST_CPPFLAGS)

SIM_TABLE_TESTS = tests/sim/test-flow tests/sim/test-memory tests/sim/test-queue tests/sim/test-registrar
check_PROGRAMS += $(SIM_TABLE_TESTS)
TESTS += $(SIM_TABLE_TESTS)
THREAD_TESTS += tests/sim/test-memory tests/sim/test-queue

tests_sim_test_flow_SOURCES = tests/sim/test-flow.c
tests_sim_test_flow_CPPFLAGS = $(TEST_CPPFLAGS)
tests_sim_test_flow_LDADD = tests/sim/libfixture.la $(UNIT_LIBS)

tests_sim_test_memory_SOURCES = tests/sim/test-memory.c
tests_sim_test_memory_CPPFLAGS = $(TEST_CPPFLAGS)
tests_sim_test_memory_LDADD = tests/sim/libfixture.la $(UNIT_LIBS)

tests_sim_test_queue_SOURCES = tests/sim/test-queue.c
tests_sim_test_queue_CPPFLAGS = $(TEST_CPPFLAGS)
tests_sim_test_queue_LDADD = tests/sim/libfixture.la $(UNIT_LIBS)

tests_sim_test_registrar_SOURCES = tests/sim/test-registrar.c
tests_sim_test_registrar_CPPFLAGS = $(TEST_CPPFLAGS)
tests_sim_test_registrar_LDADD = tests/sim/libfixture.la $(UNIT_LIBS)

check_PROGRAMS += tests/sim/test-cards
TESTS += tests/sim/test-cards
NATIVE_TESTS += tests/sim/test-cards
tests_sim_test_cards_SOURCES = tests/sim/test-cards.c
tests_sim_test_cards_CPPFLAGS = $(TEST_CPPFLAGS)
tests_sim_test_cards_LDADD = $(UNIT_LIBS)

