pkginclude_HEADERS += core/include/interop/io.h core/include/interop/plugin_io.h
libcore_la_SOURCES += \
	core/io/counts.c \
	core/io/end.c core/io/end.h \
	core/io/histogram.c core/io/histogram.h \
	core/io/kind.h \
	core/io/kinds.c core/io/kinds.h \
	core/io/own_frames.c \
	core/io/plugin/adapter.c core/io/plugin/adapter.h \
	core/io/plugin/listing.c core/io/plugin/listing.h \
	core/io/plugin/runner.c core/io/plugin/runner.h \
	core/io/settings.c core/io/settings.h \
	core/io/sink.c core/io/sink.h \
	core/io/source.c core/io/source.h \
	core/io/stats.c core/io/stats.h core/io/stats_json.c core/io/stats_prometheus.c \
	core/io/stream_work.c \
	core/io/waiter.c core/io/waiter.h

pkginclude_HEADERS += core/include/interop/mapper.h core/include/interop/vulkan.h
libcore_la_SOURCES += \
	core/io/mapper/mapper.c core/io/mapper/mapper.h \
	core/io/mapper/proof.c \
	core/io/mapper/to_device.c \
	core/io/mapper/to_memory.c

# The kinds.
libcore_la_SOURCES += core/io/device/device.c core/io/device/device.h \
	core/io/device/sink.c core/io/device/source.c

libcore_la_SOURCES += core/io/testcard.c core/io/verify.c \
	core/io/file/file.c core/io/file/file.h core/io/file/sink.c core/io/file/source.c
libcore_la_SOURCES += core/io/null.c

libcore_la_SOURCES += core/io/pattern.c

libcore_la_SOURCES += core/io/roce/endpoint_file.c core/io/roce/kind.c core/io/roce/roce.h \
	core/io/roce/sink.c core/io/roce/source.c

libcore_la_SOURCES += \
	core/io/share/audience.c core/io/share/audience.h \
	core/io/share/kind.c core/io/share/share.h \
	core/io/share/sink.c core/io/share/source.c \
	core/io/share/users.c core/io/share/users.h
