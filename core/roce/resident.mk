pkginclude_HEADERS += core/include/interop/plugin_resident.h core/include/interop/roce_resident.h
# Our own plugins compile these rules in. They are no part of the ABI.
noinst_HEADERS = \
	core/include/interop/plugin_resident_ledger.h core/include/interop/plugin_resident_turn.h
libcore_la_SOURCES += \
	core/roce/resident.c core/roce/resident.h \
	core/roce/resident_loan.c \
	core/roce/resident_queue.c core/roce/resident_queue.h \
	core/roce/resident_relay.c core/roce/resident_relay.h \
	core/roce/resident_run.c
