EXTRA_DIST += tests/support/programs.py
