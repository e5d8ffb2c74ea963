EXTRA_DIST += \
	debian/changelog debian/control debian/copyright debian/not-installed debian/packages.txt \
	debian/rules debian/source/format \
	debian/libinterop0.install debian/libinterop-dev.install debian/interop-tools.install \
	debian/interop-plugin-cuda.install debian/interop-plugin-sim.install \
	debian/gstreamer1.0-interop.install debian/interop-plugin-ffmpeg.install \
	debian/interop-plugin-udp.install debian/interop-plugin-v4l2.install \
	debian/interop-plugin-verbs.install debian/interop-plugin-vulkan.install
