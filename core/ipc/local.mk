pkginclude_HEADERS += core/include/interop/buffer.h core/include/interop/control.h \
	core/include/interop/dlpack.h core/include/interop/export.h \
	core/include/interop/plugin_share.h core/include/interop/share.h
libcore_la_SOURCES += \
	core/ipc/access.c \
	core/ipc/bell.c core/ipc/bell.h \
	core/ipc/buffer.c core/ipc/buffer.h \
	core/ipc/census.c \
	core/ipc/control.c core/ipc/control.h \
	core/ipc/control_in_process.c \
	core/ipc/control_socket.c \
	core/ipc/descriptor.c \
	core/ipc/dlpack.c \
	core/ipc/endpoint.c core/ipc/endpoint.h \
	core/ipc/export.c \
	core/ipc/fence.c core/ipc/fence.h \
	core/ipc/handshake.c \
	core/ipc/importer.c \
	core/ipc/ledger.c core/ipc/ledger.h \
	core/ipc/lifeline.c core/ipc/lifeline.h \
	core/ipc/link.c core/ipc/link.h \
	core/ipc/loan.c \
	core/ipc/mappings.c \
	core/ipc/protocol.c core/ipc/protocol.h \
	core/ipc/publish.c core/ipc/publish.h \
	core/ipc/publisher.c core/ipc/publisher.h \
	core/ipc/retired.c core/ipc/retired.h \
	core/ipc/route.h \
	core/ipc/sealed.c core/ipc/sealed.h \
	core/ipc/segment.c core/ipc/segment.h \
	core/ipc/server.c \
	core/ipc/service.c \
	core/ipc/stand_in.c core/ipc/stand_in.h \
	core/ipc/steward.c \
	core/ipc/subscriber.c \
	core/ipc/tensor.c core/ipc/tensor.h \
	core/ipc/watcher.c \
	core/ipc/wrap.c core/ipc/wrap.h
