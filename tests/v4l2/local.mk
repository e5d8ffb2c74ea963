if HAVE_V4L2
check_PROGRAMS += tests/v4l2/test-frames tests/v4l2/vivid-hooks tests/v4l2/vivid-signal
TESTS += tests/v4l2/test-frames
endif

tests_v4l2_test_frames_SOURCES = tests/v4l2/test-frames.c vendors/v4l2/layout.c \
	vendors/v4l2/queue.c vendors/v4l2/port.c vendors/v4l2/nodes.c vendors/v4l2/timings.c \
	vendors/v4l2/buffers.c vendors/v4l2/flow.c vendors/v4l2/video.c
tests_v4l2_test_frames_CPPFLAGS = $(TEST_CPPFLAGS) -I$(top_srcdir)/vendors
tests_v4l2_test_frames_LDFLAGS = -Wl,--wrap=ioctl
tests_v4l2_test_frames_LDADD = $(UNIT_LIBS)

# The lab's scenario runs these.
tests_v4l2_vivid_hooks_CPPFLAGS = $(TEST_CPPFLAGS)
tests_v4l2_vivid_hooks_LDADD = tests/support/libscarcity.la $(UNIT_LIBS)
tests_v4l2_vivid_hooks_LDFLAGS = $(SCARCITY_LINK_FLAGS)

tests_v4l2_vivid_signal_CPPFLAGS = $(TEST_CPPFLAGS)
tests_v4l2_vivid_signal_LDADD = $(UNIT_LIBS)
