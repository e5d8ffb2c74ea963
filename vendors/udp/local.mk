# The part that does no IO, which the tests and the fuzzer compile too.
UDP_PROTOCOL = \
	vendors/udp/coverage.c vendors/udp/coverage.h \
	vendors/udp/packet.c vendors/udp/packet.h \
	vendors/udp/responder.c vendors/udp/responder.h \
	vendors/udp/store.h

plugin_LTLIBRARIES += vendors/udp/udp.la
vendors_udp_udp_la_SOURCES = \
	$(UDP_PROTOCOL) \
	vendors/udp/listener.c \
	vendors/udp/plugin.c \
	vendors/udp/socket.c \
	vendors/udp/talker.c \
	vendors/udp/udp.h
vendors_udp_udp_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
