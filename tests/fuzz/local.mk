# A new target needs no line here: tests/fuzz/run builds it, and all of these are distributed.
EXTRA_DIST += tests/fuzz/run tests/fuzz/fuzz.h tests/fuzz/seeds $(srcdir)/tests/fuzz/fuzz-*.c
