pkginclude_HEADERS += core/include/interop/channel.h core/include/interop/memory.h
libcore_la_SOURCES += \
	core/channel/frame.h \
	core/memory/handle.c core/memory/handle.h
