pkginclude_HEADERS += core/include/interop/memory.h
libcore_la_SOURCES += \
	core/memory/array.c core/memory/array.h \
	core/memory/checksum.c core/memory/checksum.h \
	core/memory/copy.c \
	core/memory/handle.c core/memory/handle.h \
	core/memory/host.c core/memory/host.h \
	core/memory/host_pattern.c core/memory/host_pattern.h \
	core/memory/memory.c core/memory/memory.h \
	core/memory/pool.c core/memory/pool.h
