EXTRA_DIST += vendors/verbs/packages.txt

if HAVE_VERBS
plugin_LTLIBRARIES += vendors/verbs/verbs.la
vendors_verbs_verbs_la_SOURCES = \
	vendors/verbs/catalog.c vendors/verbs/catalog.h \
	vendors/verbs/conveyor.c vendors/verbs/conveyor.h \
	vendors/verbs/events.c vendors/verbs/events.h \
	vendors/verbs/flow.c vendors/verbs/flow.h \
	vendors/verbs/framestore.c vendors/verbs/framestore.h \
	vendors/verbs/gid.c vendors/verbs/gid.h \
	vendors/verbs/loopback.c vendors/verbs/loopback.h \
	vendors/verbs/memlock.c vendors/verbs/memlock.h \
	vendors/verbs/mlx5.c vendors/verbs/mlx5.h \
	vendors/verbs/nic.c vendors/verbs/nic.h \
	vendors/verbs/options.c vendors/verbs/options.h \
	vendors/verbs/queue_pair.c vendors/verbs/queue_pair.h \
	vendors/verbs/region.c vendors/verbs/region.h \
	vendors/verbs/transport.c vendors/verbs/transport.h \
	vendors/verbs/transport_inlet.c vendors/verbs/transport_outlet.c \
	vendors/verbs/plugin.c vendors/verbs/registrar.c vendors/verbs/verbs.h
vendors_verbs_verbs_la_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CFLAGS)
vendors_verbs_verbs_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
vendors_verbs_verbs_la_LIBADD = $(VERBS_LIBS)
endif
