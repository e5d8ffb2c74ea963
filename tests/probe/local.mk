PROBE_SCRIPT_TESTS = \
	tests/probe/test-collect.py \
	tests/probe/test-environment.py \
	tests/probe/test-flags.py \
	tests/probe/test-gpu.py \
	tests/probe/test-output.py \
	tests/probe/test-signals.py \
	tests/probe/test-table.py \
	tests/probe/test-usage.py
TESTS += $(PROBE_SCRIPT_TESTS) tests/probe/test-json tests/probe/test-summary
GPU_TESTS += tests/probe/test-gpu.py
EXTRA_DIST += $(PROBE_SCRIPT_TESTS) tests/support/programs.py tests/support/cuda_examples.py

SAMPLE_REPORT = tests/probe/sample.c tests/probe/sample.h

check_PROGRAMS += tests/probe/test-json
tests_probe_test_json_SOURCES = tests/probe/test-json.c $(SAMPLE_REPORT)
tests_probe_test_json_CPPFLAGS = $(TEST_CPPFLAGS) $(CJSON_CFLAGS)
tests_probe_test_json_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/probe/test-summary
tests_probe_test_summary_SOURCES = tests/probe/test-summary.c $(SAMPLE_REPORT)
tests_probe_test_summary_CPPFLAGS = $(TEST_CPPFLAGS) -I$(top_srcdir)/probes
tests_probe_test_summary_LDADD = probes/libprobe.la $(UNIT_LIBS)
