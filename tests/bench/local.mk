check_LTLIBRARIES += tests/bench/libbench.la
tests_bench_libbench_la_SOURCES = tests/bench/bench.c tests/bench/bench.h
tests_bench_libbench_la_CPPFLAGS = $(TEST_CPPFLAGS)
BENCH_LIBS = tests/bench/libbench.la libcore.la

BENCHMARKS += tests/bench/bench-probe
EXTRA_PROGRAMS += tests/bench/bench-probe
tests_bench_bench_probe_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_bench_probe_LDADD = $(BENCH_LIBS)
