RESIDENT_NIC = tests/roce/dma.h tests/roce/resident-nic.c tests/roce/resident-nic.h
RESIDENT_TESTS = $(RESIDENT_NIC) tests/roce/resident-checksums.c \
	tests/roce/resident-forecast.c tests/roce/resident-life.c \
	tests/roce/resident-queue.c tests/roce/resident-rig.c tests/roce/resident-rig.h \
	tests/roce/resident-tally.h
RESIDENT_GRAPHS = tests/roce/resident-graphs.c tests/roce/resident-graphs.h
EXTRA_DIST += tests/roce/resident_workloads.cu tests/roce/test-gpu.py

check_PROGRAMS += tests/roce/test-resident
TESTS += tests/roce/test-resident
THREAD_TESTS += tests/roce/test-resident
tests_roce_test_resident_SOURCES = tests/roce/test-resident.c $(RESIDENT_TESTS)
tests_roce_test_resident_CPPFLAGS = $(TEST_CPPFLAGS) -I$(top_srcdir)/vendors
tests_roce_test_resident_LDADD = $(UNIT_LIBS)

if HAVE_CUDA_RESIDENT
TESTS += tests/roce/test-gpu.py
GPU_TESTS += tests/roce/test-gpu.py
CLEANFILES += tests/roce/resident_workloads_fatbin.c tests/roce/resident_workloads.fatbin

BENCHMARKS += tests/bench/bench-roce-resident
EXTRA_PROGRAMS += tests/bench/bench-roce-resident
tests_bench_bench_roce_resident_SOURCES = tests/bench/bench-roce-resident.c $(RESIDENT_NIC) \
	$(RESIDENT_GRAPHS)
nodist_tests_bench_bench_roce_resident_SOURCES = tests/roce/resident_workloads_fatbin.c
tests_bench_bench_roce_resident_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_bench_bench_roce_resident_LDADD = tests/cuda/librig.la $(BENCH_LIBS)

if HAVE_CHECK
check_PROGRAMS += tests/roce/test-resident-gpu
TESTS += tests/roce/test-resident-gpu
GPU_TESTS += tests/roce/test-resident-gpu
tests_roce_test_resident_gpu_SOURCES = tests/roce/test-resident-gpu.c $(RESIDENT_TESTS) \
	$(RESIDENT_GRAPHS)
nodist_tests_roce_test_resident_gpu_SOURCES = tests/roce/resident_workloads_fatbin.c
tests_roce_test_resident_gpu_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_roce_test_resident_gpu_LDADD = tests/cuda/librig.la $(UNIT_LIBS)
endif
endif
