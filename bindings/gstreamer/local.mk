if HAVE_GSTREAMER
gstreamerdir = $(libdir)/gstreamer-1.0
gstreamer_LTLIBRARIES = bindings/gstreamer/libgstinterop.la
bindings_gstreamer_libgstinterop_la_SOURCES = \
	bindings/gstreamer/audio.c bindings/gstreamer/audio.h \
	bindings/gstreamer/caps.c bindings/gstreamer/caps.h \
	bindings/gstreamer/endpoint.c bindings/gstreamer/endpoint.h \
	bindings/gstreamer/loan.c bindings/gstreamer/loan.h \
	bindings/gstreamer/meta.c bindings/gstreamer/meta.h \
	bindings/gstreamer/options.c bindings/gstreamer/options.h \
	bindings/gstreamer/pool.c bindings/gstreamer/pool.h \
	bindings/gstreamer/sink_frames.c bindings/gstreamer/sink_frames.h \
	bindings/gstreamer/source_caps.c bindings/gstreamer/source_caps.h \
	bindings/gstreamer/stats.c bindings/gstreamer/stats.h \
	bindings/gstreamer/timeline.c bindings/gstreamer/timeline.h \
	bindings/gstreamer/cuda_memory.h bindings/gstreamer/elements.h \
	bindings/gstreamer/demux.c bindings/gstreamer/device_provider.c bindings/gstreamer/mux.c \
	bindings/gstreamer/plugin.c bindings/gstreamer/sink.c bindings/gstreamer/source.c
bindings_gstreamer_libgstinterop_la_CPPFLAGS = $(AM_CPPFLAGS) $(GST_CFLAGS) $(CUDA_CPPFLAGS)
# It finds the library relative to itself, so an installed tree can move.
bindings_gstreamer_libgstinterop_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,defs \
	-export-symbols-regex '^gst_plugin_interop_' -Wl,-rpath,'$$ORIGIN/..'
bindings_gstreamer_libgstinterop_la_LIBADD = libinterop.la $(GST_LIBS) $(GST_CUDA_LIBS)
if HAVE_GST_CUDA
bindings_gstreamer_libgstinterop_la_SOURCES += bindings/gstreamer/cuda_memory.c
endif

# Libtool links it again as it installs it, against the installed library.
GSTREAMER_INSTALL = install-gstreamerLTLIBRARIES
$(GSTREAMER_INSTALL): install-libLTLIBRARIES
endif
