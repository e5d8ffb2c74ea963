pkginclude_HEADERS += core/include/interop/plugin_transport.h core/include/interop/roce.h
libcore_la_SOURCES += \
	core/report/integers.c core/report/integers.h \
	core/roce/cadence.c core/roce/cadence.h \
	core/roce/canary.c core/roce/canary.h \
	core/roce/diagnosis.c \
	core/roce/endpoint.c \
	core/roce/intake.c core/roce/intake.h \
	core/roce/judge.c core/roce/judge.h \
	core/roce/ledger.c core/roce/ledger.h \
	core/roce/page.c core/roce/page.h \
	core/roce/receiver.c core/roce/receiver.h \
	core/roce/ring.c core/roce/ring.h \
	core/roce/sender.c \
	core/roce/transport.c core/roce/transport.h \
	core/roce/wire.c core/roce/wire.h

include core/roce/resident.mk
