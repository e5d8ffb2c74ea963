TESTS += tests/install/test-manual.py
EXTRA_DIST += tests/install/test-manual.py tests/install/check-tree tests/install/packages.txt
