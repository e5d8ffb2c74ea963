pkginclude_HEADERS += core/include/interop/buffer.h core/include/interop/control.h \
	core/include/interop/dlpack.h core/include/interop/export.h \
	core/include/interop/plugin_share.h core/include/interop/share.h

libcore_la_SOURCES += \
	core/ipc/transport/control_in_process.c \
	core/ipc/transport/control_socket.c core/ipc/transport/control_socket.h \
	core/ipc/transport/doorbell.c core/ipc/transport/doorbell.h \
	core/ipc/transport/liveness.c core/ipc/transport/liveness.h \
	core/ipc/transport/packet_socket.c core/ipc/transport/packet_socket.h \
	core/ipc/transport/sealed.c core/ipc/transport/sealed.h

libcore_la_SOURCES += \
	core/ipc/buffer/access.c \
	core/ipc/buffer/buffer.c core/ipc/buffer/buffer.h \
	core/ipc/buffer/fence.c core/ipc/buffer/fence.h \
	core/ipc/buffer/mapped_pool.h \
	core/ipc/buffer/promotion.c core/ipc/buffer/promotion.h \
	core/ipc/buffer/segment.c core/ipc/buffer/segment.h \
	core/ipc/buffer/tensor.c core/ipc/buffer/tensor.h

libcore_la_SOURCES += \
	core/ipc/protocol/description.c core/ipc/protocol/description.h \
	core/ipc/protocol/descriptor.c \
	core/ipc/protocol/packet.c core/ipc/protocol/packet.h \
	core/ipc/protocol/protocol.c core/ipc/protocol/protocol.h \
	core/ipc/protocol/route.h \
	core/ipc/protocol/wait.h

libcore_la_SOURCES += \
	core/ipc/publisher/allocate.c core/ipc/publisher/allocate.h \
	core/ipc/publisher/delivery.c core/ipc/publisher/delivery.h \
	core/ipc/publisher/dlpack.c \
	core/ipc/publisher/export.c \
	core/ipc/publisher/leases.c core/ipc/publisher/leases.h \
	core/ipc/publisher/peer.c core/ipc/publisher/peer.h \
	core/ipc/publisher/pools.c core/ipc/publisher/pools.h \
	core/ipc/publisher/proof.c core/ipc/publisher/proof.h \
	core/ipc/publisher/publish.c core/ipc/publisher/publish.h \
	core/ipc/publisher/publisher.c core/ipc/publisher/publisher.h \
	core/ipc/publisher/queries.c core/ipc/publisher/queries.h \
	core/ipc/publisher/server.c core/ipc/publisher/server.h \
	core/ipc/publisher/service.c core/ipc/publisher/service.h \
	core/ipc/publisher/state.h \
	core/ipc/publisher/worker.c core/ipc/publisher/worker.h \
	core/ipc/publisher/wrap.c core/ipc/publisher/wrap.h \
	core/ipc/publisher/wrap_frame.c core/ipc/publisher/wrap_frame.h

libcore_la_SOURCES += \
	core/ipc/subscriber/connection.c core/ipc/subscriber/connection.h \
	core/ipc/subscriber/handshake.c core/ipc/subscriber/handshake.h \
	core/ipc/subscriber/importer.c \
	core/ipc/subscriber/link.c core/ipc/subscriber/link.h \
	core/ipc/subscriber/loan.c core/ipc/subscriber/loan.h \
	core/ipc/subscriber/mappings.c core/ipc/subscriber/mappings.h \
	core/ipc/subscriber/remote_pool.c core/ipc/subscriber/remote_pool.h \
	core/ipc/subscriber/retired.c core/ipc/subscriber/retired.h \
	core/ipc/subscriber/state.h \
	core/ipc/subscriber/subscriber.c core/ipc/subscriber/subscriber.h \
	core/ipc/subscriber/watcher.c core/ipc/subscriber/watcher.h

libcore_la_SOURCES += \
	core/ipc/list/list.c
