pkginclude_HEADERS += core/include/interop/format.h
libcore_la_SOURCES += \
	core/memory/format.c core/memory/format.h \
	core/memory/host.c core/memory/host.h \
	core/memory/host_pattern.c core/memory/host_pattern.h \
	core/memory/memory.c core/memory/memory.h \
	core/memory/pool.c core/memory/pool.h
