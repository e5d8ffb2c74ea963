# A new scenario needs no line here: the whole directory is distributed.
EXTRA_DIST += tests/lab/run tests/lab/packages.txt tests/lab/guest tests/lab/harness \
	tests/lab/scenarios
