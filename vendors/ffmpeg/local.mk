if HAVE_FFMPEG
plugin_LTLIBRARIES += vendors/ffmpeg/ffmpeg.la
endif
vendors_ffmpeg_ffmpeg_la_SOURCES = \
	vendors/ffmpeg/av.c vendors/ffmpeg/av.h \
	vendors/ffmpeg/clip.c vendors/ffmpeg/clip.h \
	vendors/ffmpeg/containers.c vendors/ffmpeg/containers.h \
	vendors/ffmpeg/describe.c vendors/ffmpeg/describe.h \
	vendors/ffmpeg/file.c vendors/ffmpeg/file.h \
	vendors/ffmpeg/header.c vendors/ffmpeg/header.h \
	vendors/ffmpeg/media.c vendors/ffmpeg/media.h \
	vendors/ffmpeg/pixels.c vendors/ffmpeg/pixels.h \
	vendors/ffmpeg/plugin.c \
	vendors/ffmpeg/sink.c vendors/ffmpeg/sink.h \
	vendors/ffmpeg/sound.c vendors/ffmpeg/sound.h \
	vendors/ffmpeg/source.c vendors/ffmpeg/source.h
vendors_ffmpeg_ffmpeg_la_CPPFLAGS = $(AM_CPPFLAGS) $(FFMPEG_CFLAGS)
vendors_ffmpeg_ffmpeg_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
