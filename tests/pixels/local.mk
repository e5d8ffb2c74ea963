check_LTLIBRARIES += tests/pixels/libfixture.la
tests_pixels_libfixture_la_SOURCES = tests/pixels/fixture.c tests/pixels/fixture.h
tests_pixels_libfixture_la_CPPFLAGS = $(TEST_CPPFLAGS)
PIXELS_LIBS = tests/pixels/libfixture.la $(UNIT_LIBS)

PIXELS_TESTS = tests/pixels/test-crc32
check_PROGRAMS += $(PIXELS_TESTS)
TESTS += $(PIXELS_TESTS)
THREAD_TESTS += tests/pixels/test-crc32
tests_pixels_test_crc32_CPPFLAGS = $(TEST_CPPFLAGS)
tests_pixels_test_crc32_LDADD = $(PIXELS_LIBS) -lz
