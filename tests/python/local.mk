# tests/python/run tests the installed wheel. Only the GPU's test is one of TESTS, for the bundle.
TESTS += tests/python/test-gpu.py
GPU_TESTS += tests/python/test-gpu.py
BENCHMARKS += tests/bench/bench-python.py
EXTRA_DIST += tests/bench/bench-python.py tests/support/torch_subscriber.py \
	tests/python/conftest.py tests/python/packages.txt tests/python/run tests/python/test-gpu.py \
	tests/python/test_arrays.py tests/python/test_io.py tests/python/test_package.py \
	tests/python/test_safety.py tests/python/test_torch.py tests/python/test_writing.py
