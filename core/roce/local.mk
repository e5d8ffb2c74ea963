pkginclude_HEADERS += core/include/interop/plugin_transport.h core/include/interop/roce.h
libcore_la_SOURCES += \
	core/report/integers.c core/report/integers.h \
	core/roce/acquire.c core/roce/acquire.h \
	core/roce/arrival.c core/roce/arrival.h \
	core/roce/diagnosis.c \
	core/roce/endpoint.c \
	core/roce/intake.c core/roce/intake.h \
	core/roce/judge.c core/roce/judge.h \
	core/roce/origin.c core/roce/origin.h \
	core/roce/page.c core/roce/page.h \
	core/roce/pooled.c core/roce/pooled.h \
	core/roce/receiver.c core/roce/receiver.h \
	core/roce/ring.c core/roce/ring.h \
	core/roce/sender.c core/roce/sender.h \
	core/roce/transport.c core/roce/transport.h \
	core/roce/wire.c core/roce/wire.h

include core/roce/resident.mk
