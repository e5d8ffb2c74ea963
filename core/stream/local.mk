pkginclude_HEADERS += core/include/interop/stream.h
libcore_la_SOURCES += \
	core/stream/checksum.c \
	core/stream/context.c core/stream/context.h \
	core/stream/copy.c \
	core/stream/device.c \
	core/stream/event.c \
	core/stream/fifo.c core/stream/fifo.h \
	core/stream/functions.c \
	core/stream/gpu.c core/stream/gpu.h \
	core/stream/location.c core/stream/location.h \
	core/stream/marker.c core/stream/marker.h \
	core/stream/pattern.c \
	core/stream/publish.c \
	core/stream/registry.c core/stream/registry.h \
	core/stream/slot.c core/stream/slot.h \
	core/stream/spin.h \
	core/stream/stream.c core/stream/stream.h \
	core/stream/sync.c \
	core/stream/work.h \
	core/stream/worker.c
