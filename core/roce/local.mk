pkginclude_HEADERS += core/include/interop/plugin_transport.h core/include/interop/roce.h
libcore_la_SOURCES += \
	core/roce/canary.h \
	core/roce/receiver.h \
	core/roce/ring.h \
	core/roce/wire.h

include core/roce/resident.mk
