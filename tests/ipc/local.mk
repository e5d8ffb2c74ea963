check_LTLIBRARIES += tests/ipc/librig.la
tests_ipc_librig_la_SOURCES = tests/ipc/rig.c tests/ipc/rig.h tests/ipc/visit.c tests/ipc/visit.h \
	tests/ipc/ends.c tests/ipc/ends.h tests/support/scarcity.c
tests_ipc_librig_la_CPPFLAGS = $(TEST_CPPFLAGS)
IPC_LIBS = tests/ipc/librig.la $(UNIT_LIBS)

IPC_TESTS = tests/ipc/test-buffers tests/ipc/test-chaos tests/ipc/test-descriptor \
	tests/ipc/test-export tests/ipc/test-faults tests/ipc/test-frames tests/ipc/test-live \
	tests/ipc/test-namespaces tests/ipc/test-relay tests/ipc/test-transport tests/ipc/test-users
IPC_PYTHON_TESTS = tests/ipc/test-feed.py tests/ipc/test-pipe.py tests/ipc/test-released.py
check_PROGRAMS += $(IPC_TESTS) tests/ipc/peer
TESTS += $(IPC_TESTS) $(IPC_PYTHON_TESTS)
THREAD_TESTS += tests/ipc/test-buffers tests/ipc/test-export tests/ipc/test-faults \
	tests/ipc/test-frames tests/ipc/test-live tests/ipc/test-transport
NATIVE_TESTS += tests/ipc/test-buffers tests/ipc/test-chaos tests/ipc/test-faults \
	tests/ipc/test-namespaces tests/ipc/test-relay tests/ipc/test-users

tests_ipc_peer_LDADD = libinterop.la
tests_ipc_peer_LDFLAGS = -no-install

tests_ipc_test_buffers_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_buffers_LDADD = $(IPC_LIBS)
tests_ipc_test_buffers_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_chaos_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_chaos_LDADD = $(IPC_LIBS)
tests_ipc_test_chaos_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_descriptor_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_descriptor_LDADD = $(UNIT_LIBS)

tests_ipc_test_faults_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_faults_LDADD = $(IPC_LIBS)
tests_ipc_test_faults_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_frames_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_frames_LDADD = $(IPC_LIBS)
tests_ipc_test_frames_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_live_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_live_LDADD = $(IPC_LIBS)
tests_ipc_test_live_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_export_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_export_LDADD = $(IPC_LIBS)
tests_ipc_test_export_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_transport_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_transport_LDADD = $(IPC_LIBS)
tests_ipc_test_transport_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_namespaces_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_namespaces_LDADD = $(IPC_LIBS)
tests_ipc_test_namespaces_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_relay_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_relay_LDADD = $(IPC_LIBS)
tests_ipc_test_relay_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_ipc_test_users_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ipc_test_users_LDADD = $(IPC_LIBS)
tests_ipc_test_users_LDFLAGS = $(SCARCITY_LINK_FLAGS)

EXTRA_DIST += tests/bench/packages.txt $(IPC_PYTHON_TESTS) tests/ipc/test-torch.py \
	tests/support/feeds.py tests/support/share_peers.py
TESTS += tests/ipc/test-torch.py
GPU_TESTS += tests/ipc/test-torch.py

BENCHMARKS += tests/bench/bench-share
EXTRA_PROGRAMS += tests/bench/bench-share
tests_bench_bench_share_SOURCES = tests/bench/bench-share.c tests/bench/bench-share.h \
	tests/bench/bench-share-iceoryx.c tests/bench/bench-share-live.c
tests_bench_bench_share_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_bench_share_LDADD = $(BENCH_LIBS)

if HAVE_CUDA
IPC_KERNEL_SOURCES = tests/ipc/kernel.c tests/ipc/kernel.h tests/cuda/bare.c vendors/cuda/functions.c
tests_bench_bench_share_SOURCES += tests/bench/bench-share-gpu.c $(IPC_KERNEL_SOURCES)
tests_bench_bench_share_CPPFLAGS += -I$(top_srcdir)/vendors $(CUDA_CPPFLAGS)

check_PROGRAMS += tests/ipc/test-frames-gpu
TESTS += tests/ipc/test-frames-gpu
GPU_TESTS += tests/ipc/test-frames-gpu
tests_ipc_test_frames_gpu_SOURCES = tests/ipc/test-frames.c
tests_ipc_test_frames_gpu_CPPFLAGS = $(TEST_CPPFLAGS) -DTEST_GPU='"cuda:0"'
tests_ipc_test_frames_gpu_LDADD = $(IPC_LIBS)
tests_ipc_test_frames_gpu_LDFLAGS = $(SCARCITY_LINK_FLAGS)

check_PROGRAMS += tests/ipc/test-live-gpu
TESTS += tests/ipc/test-live-gpu
GPU_TESTS += tests/ipc/test-live-gpu
tests_ipc_test_live_gpu_SOURCES = tests/ipc/test-live.c
tests_ipc_test_live_gpu_CPPFLAGS = $(TEST_CPPFLAGS) -DTEST_GPU='"cuda:0"'
tests_ipc_test_live_gpu_LDADD = $(IPC_LIBS)
tests_ipc_test_live_gpu_LDFLAGS = $(SCARCITY_LINK_FLAGS)

check_PROGRAMS += tests/ipc/test-gpu
TESTS += tests/ipc/test-gpu
GPU_TESTS += tests/ipc/test-gpu
tests_ipc_test_gpu_SOURCES = tests/ipc/test-gpu.c $(IPC_KERNEL_SOURCES)
tests_ipc_test_gpu_CPPFLAGS = $(CUDA_TEST_CPPFLAGS)
tests_ipc_test_gpu_LDADD = $(IPC_LIBS)
tests_ipc_test_gpu_LDFLAGS = $(SCARCITY_LINK_FLAGS)
else
tests_bench_bench_share_SOURCES += tests/bench/bench-share-no-gpu.c
endif
