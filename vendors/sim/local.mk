plugin_LTLIBRARIES += vendors/sim/sim.la
vendors_sim_sim_la_SOURCES = \
	vendors/sim/cards.c vendors/sim/cards.h \
	vendors/sim/clock.h \
	vendors/sim/dma.c vendors/sim/dma.h \
	vendors/sim/files.c vendors/sim/files.h \
	vendors/sim/flow.c vendors/sim/flow.h \
	vendors/sim/gpu.c vendors/sim/gpu.h \
	vendors/sim/handle.c vendors/sim/handle.h \
	vendors/sim/memory.c \
	vendors/sim/pixels.c vendors/sim/pixels.h \
	vendors/sim/plugin.c \
	vendors/sim/queue.c \
	vendors/sim/registrar.c \
	vendors/sim/resident.c vendors/sim/resident.h \
	vendors/sim/sdi.c vendors/sim/sdi.h \
	vendors/sim/share.c vendors/sim/share.h \
	vendors/sim/sim.h \
	vendors/sim/stream.c vendors/sim/stream.h
vendors_sim_sim_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
vendors_sim_sim_la_LIBADD = -lm
