pkginclude_HEADERS += core/include/interop/channel.h
libcore_la_SOURCES += \
	core/channel/canary.c core/channel/canary.h \
	core/channel/capture.c \
	core/channel/channel.c \
	core/channel/climb.c core/channel/climb.h \
	core/channel/doorbell.c core/channel/doorbell.h \
	core/channel/engine.c core/channel/engine.h \
	core/channel/exchange.c core/channel/exchange.h \
	core/channel/flow.c core/channel/flow.h \
	core/channel/frame.h \
	core/channel/lane.c core/channel/lane.h \
	core/channel/life.c \
	core/channel/playout.c \
	core/channel/port.c core/channel/port.h \
	core/channel/relay.c core/channel/relay.h \
	core/channel/sampler.c core/channel/sampler.h \
	core/channel/slot.h \
	core/channel/state.h \
	core/channel/turn.c core/channel/turn.h
