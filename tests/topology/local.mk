TOPOLOGY_SCRIPT_TESTS = \
	tests/topology/test-command.py \
	tests/topology/test-excerpts.py \
	tests/topology/test-findings.py \
	tests/topology/test-partial-trees.py \
	tests/topology/test-pastes.py \
	tests/topology/test-real-machines.py \
	tests/topology/test-rungs.py \
	tests/topology/test-sysfs.py \
	tests/topology/test-text.py
TESTS += $(TOPOLOGY_SCRIPT_TESTS) tests/topology/test-api
EXTRA_DIST += $(TOPOLOGY_SCRIPT_TESTS) tests/topology/synthetic.py tests/topology/packages.txt \
	docs/topology.md docs/troubleshooting.md
EXTRA_DIST += \
	tests/topology/pastes/acsctl-headings.txt \
	tests/topology/pastes/acsctl-only.txt \
	tests/topology/pastes/amd-unnamed.txt \
	tests/topology/pastes/dmesg-faults.txt \
	tests/topology/pastes/false-guest.txt \
	tests/topology/pastes/hex-dump.txt \
	tests/topology/pastes/mail-wrapped.txt \
	tests/topology/pastes/nccl-xml.txt \
	tests/topology/pastes/path-dropped.txt \
	tests/topology/pastes/plain-lspci.txt \
	tests/topology/pastes/prefix-pdsh.txt \
	tests/topology/pastes/smi-matrix.txt \
	tests/topology/pastes/tree-filter-d.txt \
	tests/topology/pastes/tree-grep.txt \
	tests/topology/pastes/tree-head.txt \
	tests/topology/pastes/tree-no-root.txt \
	tests/topology/pastes/tree-repeated-line.txt

check_PROGRAMS += tests/topology/cut-lines
tests_topology_cut_lines_CPPFLAGS = $(TEST_CPPFLAGS)
tests_topology_cut_lines_LDADD = libcore.la

check_PROGRAMS += tests/topology/under-root
tests_topology_under_root_CPPFLAGS = $(TEST_CPPFLAGS)
tests_topology_under_root_LDADD = libcore.la

check_PROGRAMS += tests/topology/test-api
tests_topology_test_api_SOURCES = tests/topology/test-api.c \
	tests/support/scarcity.c tests/support/scarcity.h
tests_topology_test_api_CPPFLAGS = $(TEST_CPPFLAGS)
tests_topology_test_api_LDADD = $(UNIT_LIBS)
tests_topology_test_api_LDFLAGS = $(SCARCITY_LINK_FLAGS)

BENCHMARKS += tests/bench/bench-topology
EXTRA_PROGRAMS += tests/bench/bench-topology
tests_bench_bench_topology_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_bench_topology_LDADD = $(BENCH_LIBS)
