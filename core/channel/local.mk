pkginclude_HEADERS += core/include/interop/channel.h
libcore_la_SOURCES += \
	core/channel/canary.c core/channel/canary.h \
	core/channel/capture.c \
	core/channel/channel.c core/channel/channel.h \
	core/channel/connection.c core/channel/connection.h \
	core/channel/device_lock.c core/channel/device_lock.h \
	core/channel/doorbell.c core/channel/doorbell.h \
	core/channel/engine.c core/channel/engine.h \
	core/channel/exchange.c core/channel/exchange.h \
	core/channel/flow.c core/channel/flow.h \
	core/channel/foreign_pools.c core/channel/foreign_pools.h \
	core/channel/in_place.c core/channel/in_place.h \
	core/channel/open.c \
	core/channel/playout.c \
	core/channel/playout_check.c core/channel/playout_check.h \
	core/channel/port.c core/channel/port.h \
	core/channel/readback.c core/channel/readback.h \
	core/channel/rungs.c core/channel/rungs.h \
	core/channel/schedule.c core/channel/schedule.h \
	core/channel/slot.h \
	core/channel/slot_work.c core/channel/slot_work.h \
	core/channel/standby.c core/channel/standby.h \
	core/channel/state.h \
	core/channel/sweep.c core/channel/sweep.h \
	core/channel/transfer_thread.c core/channel/transfer_thread.h
