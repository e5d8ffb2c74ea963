# All but sdk.cpp is built everywhere, since the tests run it on a software card.
AJA_C_SOURCES = \
	vendors/aja/card.h \
	vendors/aja/connector.c vendors/aja/connector.h \
	vendors/aja/embedded.c vendors/aja/embedded.h \
	vendors/aja/flow.c \
	vendors/aja/handle.h \
	vendors/aja/input.c \
	vendors/aja/mode.c vendors/aja/mode.h \
	vendors/aja/output.c \
	vendors/aja/plugin.c vendors/aja/plugin.h \
	vendors/aja/registrar.c
noinst_LTLIBRARIES += vendors/aja/libconnectors.la
vendors_aja_libconnectors_la_SOURCES = $(AJA_C_SOURCES)
vendors_aja_libconnectors_la_LIBADD = -lm

if HAVE_AJA
noinst_LTLIBRARIES += vendors/aja/libsdk.la
plugin_LTLIBRARIES += vendors/aja/aja.la
endif
vendors_aja_libsdk_la_SOURCES = vendors/aja/sdk.cpp
vendors_aja_libsdk_la_CPPFLAGS = $(AM_CPPFLAGS) $(AJA_CPPFLAGS)
vendors_aja_libsdk_la_CXXFLAGS = $(AJA_CXXFLAGS)

vendors_aja_aja_la_SOURCES = vendors/aja/entry.c
# A source that is never built, which has libtool link the plugin as C++.
nodist_EXTRA_vendors_aja_aja_la_SOURCES = none.cpp
vendors_aja_aja_la_LIBADD = vendors/aja/libconnectors.la vendors/aja/libsdk.la $(AJA_LIBS)
# For C++, libtool's own list of exports hides nothing from the dynamic linker.
EXTRA_DIST += vendors/aja/exports.map
vendors_aja_aja_la_LDFLAGS = $(PLUGIN_LINK_FLAGS) \
	-Wl,--version-script=$(top_srcdir)/vendors/aja/exports.map
