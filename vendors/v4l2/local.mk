if HAVE_V4L2
plugin_LTLIBRARIES += vendors/v4l2/v4l2.la
endif
vendors_v4l2_v4l2_la_SOURCES = \
	vendors/v4l2/buffers.c \
	vendors/v4l2/cables.c \
	vendors/v4l2/flow.c vendors/v4l2/flow.h \
	vendors/v4l2/layout.c vendors/v4l2/layout.h \
	vendors/v4l2/negotiate.c vendors/v4l2/negotiate.h \
	vendors/v4l2/nodes.c vendors/v4l2/nodes.h \
	vendors/v4l2/plugin.c \
	vendors/v4l2/port.c vendors/v4l2/port.h \
	vendors/v4l2/queue.c vendors/v4l2/queue.h \
	vendors/v4l2/registrar.c vendors/v4l2/registrar.h \
	vendors/v4l2/timings.c vendors/v4l2/timings.h \
	vendors/v4l2/transfer.c vendors/v4l2/transfer.h \
	vendors/v4l2/video.c vendors/v4l2/video.h
vendors_v4l2_v4l2_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
