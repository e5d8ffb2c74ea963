TREE_TESTS = tests/tree/test_dev.py \
	tests/tree/test_headers.py tests/tree/test_includes.py tests/tree/test_symbols.py
TESTS += $(TREE_TESTS)
EXTRA_DIST += $(TREE_TESTS) tests/tree/includes.py tests/tree/packages.txt
