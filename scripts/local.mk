EXTRA_DIST += \
	dev packages.txt .clang-format .clang-tidy ruff.toml \
	scripts/build.sh scripts/lint scripts/packages.sh scripts/packages.txt \
	scripts/summary.py scripts/tidy.py \
	scripts/reference/Doxyfile scripts/reference/comments.py scripts/reference/docstrings.py \
	scripts/reference/generate.py scripts/reference/index.md scripts/reference/packages.txt \
	scripts/bundle/env.sh scripts/bundle/make scripts/bundle/run

# What the scripts ask of make.
.PHONY: generated-sources test-programs every-program test-environment
generated-sources: config.h $(BUILT_SOURCES)
test-programs: $(check_LTLIBRARIES) $(check_PROGRAMS) $(BENCHMARKS)
every-program: $(LTLIBRARIES) $(PROGRAMS) $(EXTRA_PROGRAMS) test-programs
test-environment:
	@: $(info $(AM_TESTS_ENVIRONMENT))
print-%:
	@echo $($*)
