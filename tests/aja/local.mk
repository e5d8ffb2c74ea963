# The aja plugin on a software card: once without AJA's SDK, and once with it, where it is installed.
AJA_TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/vendors
check_LTLIBRARIES += tests/aja/libsoftware.la tests/aja/without-sdk.la
tests_aja_libsoftware_la_SOURCES = tests/aja/entry.c tests/aja/software_card.c \
	tests/aja/software_card.h
tests_aja_libsoftware_la_CPPFLAGS = $(AJA_TEST_CPPFLAGS)
tests_aja_libsoftware_la_LIBADD = vendors/aja/libconnectors.la

tests_aja_without_sdk_la_SOURCES = tests/aja/without_sdk.c
tests_aja_without_sdk_la_CPPFLAGS = $(AJA_TEST_CPPFLAGS)
tests_aja_without_sdk_la_LIBADD = tests/aja/libsoftware.la
tests_aja_without_sdk_la_LDFLAGS = $(TEST_PLUGIN_LINK_FLAGS)

if HAVE_AJA
check_LTLIBRARIES += tests/aja/under-sdk.la
endif
tests_aja_under_sdk_la_SOURCES = tests/aja/under_sdk.cpp
tests_aja_under_sdk_la_CPPFLAGS = $(AJA_TEST_CPPFLAGS) $(AJA_CPPFLAGS)
tests_aja_under_sdk_la_CXXFLAGS = $(AJA_CXXFLAGS)
tests_aja_under_sdk_la_LIBADD = tests/aja/libsoftware.la vendors/aja/libsdk.la $(AJA_LIBS)
tests_aja_under_sdk_la_LDFLAGS = $(TEST_PLUGIN_LINK_FLAGS) -Wl,--wrap=open,--wrap=close,--wrap=ioctl

check_PROGRAMS += tests/aja/test-embedded
tests_aja_test_embedded_SOURCES = tests/aja/test-embedded.c vendors/aja/embedded.c
tests_aja_test_embedded_CPPFLAGS = $(TEST_CPPFLAGS) -I$(top_srcdir)/vendors
tests_aja_test_embedded_LDADD = $(UNIT_LIBS) -lm

AJA_TESTS = tests/aja/test-without-sdk.py tests/aja/test-under-sdk.py
TESTS += tests/aja/test-embedded $(AJA_TESTS)
EXTRA_DIST += $(AJA_TESTS) tests/aja/card_tests.py
