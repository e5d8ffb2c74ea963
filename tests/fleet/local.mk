FLEET_SCRIPT_TESTS = \
	tests/fleet/test-in-use.py \
	tests/fleet/test-labels.py \
	tests/fleet/test-prometheus.py \
	tests/fleet/test-reader.py \
	tests/fleet/test-timer.py
TESTS += $(FLEET_SCRIPT_TESTS) tests/fleet/test-report
EXTRA_DIST += $(FLEET_SCRIPT_TESTS) tests/fleet/alert-cases.yaml tests/fleet/cluster.py \
	tests/fleet/fleet.py tests/fleet/packages.txt tests/fleet/report-1.json

check_PROGRAMS += tests/fleet/test-report
tests_fleet_test_report_SOURCES = tests/fleet/test-report.c \
	tests/support/scarcity.c tests/support/scarcity.h
tests_fleet_test_report_CPPFLAGS = $(TEST_CPPFLAGS)
tests_fleet_test_report_LDADD = $(UNIT_LIBS)
tests_fleet_test_report_LDFLAGS = $(SCARCITY_LINK_FLAGS)

# Not among TESTS, since it needs a control plane's programs, which Debian lacks.
.PHONY: check-kubernetes
check-kubernetes: all
	$(AM_TESTS_ENVIRONMENT) $(PYTHON) $(srcdir)/tests/fleet/cluster.py -v
