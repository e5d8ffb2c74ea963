plugin_LTLIBRARIES += vendors/sim/sim.la
vendors_sim_sim_la_SOURCES = \
	vendors/sim/cards.c vendors/sim/cards.h \
	vendors/sim/dma.c vendors/sim/dma.h \
	vendors/sim/gpu.c vendors/sim/gpu.h \
	vendors/sim/memory.c \
	vendors/sim/plugin.c \
	vendors/sim/queue.c \
	vendors/sim/registrar.c \
	vendors/sim/resident.c vendors/sim/resident.h \
	vendors/sim/share.c vendors/sim/share.h \
	vendors/sim/sim.h \
	vendors/sim/stream.c vendors/sim/stream.h
vendors_sim_sim_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
