pkginclude_HEADERS += core/include/interop/plugin_resident.h core/include/interop/roce_resident.h
# A plugin compiles these rules into its resident loop.
pkginclude_HEADERS += \
	core/include/interop/plugin_judge.h \
	core/include/interop/plugin_judge_cadence.h \
	core/include/interop/plugin_judge_canaries.h \
	core/include/interop/plugin_resident_turn.h
libcore_la_SOURCES += \
	core/roce/resident.c core/roce/resident.h \
	core/roce/resident_loan.c \
	core/roce/resident_queue.c core/roce/resident_queue.h \
	core/roce/resident_relay.c core/roce/resident_relay.h \
	core/roce/resident_run.c
