ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/core/include
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)

# The library finds the worker and the plugins relative to itself, so an installed tree can move.
workerdir = $(libdir)/interop
plugindir = $(workerdir)/plugins
PLUGIN_LINK_FLAGS = -module -avoid-version -shared -export-symbols-regex '^interop_plugin_entry' \
	-Wl,-z,defs
TEST_PLUGIN_LINK_FLAGS = $(PLUGIN_LINK_FLAGS) -rpath /nowhere

bin_PROGRAMS =
worker_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
plugin_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
pkginclude_HEADERS =
dist_pkgdata_DATA =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE docs
# configure runs `rm -f core`, which fails on our directory and leaves this behind.
DISTCLEANFILES = confdefs.h

include core/local.mk
include vendors/local.mk
include probes/local.mk
include bindings/gstreamer/local.mk
include bindings/python/local.mk
include share/local.mk
include tests/local.mk
include scripts/local.mk
include debian/local.mk

# The build tree gets the installed layout, so that its programs run with no set-up.
all-local: $(plugin_LTLIBRARIES) $(worker_PROGRAMS)
	@$(MKDIR_P) .libs/interop/plugins
	@ln -sf ../../probes/interop-worker .libs/interop/
	@for la in $(plugin_LTLIBRARIES); do \
		ln -sf "../../../$${la%/*}/.libs/$$(basename "$$la" .la).so" .libs/interop/plugins/; \
	done
