dnl SPDX-License-Identifier: MIT
dnl The plugin loads the libraries itself, so only their headers are used here.
AC_DEFUN([INTEROP_CHECK_FFMPEG], [
AC_ARG_WITH([ffmpeg], [AS_HELP_STRING([--without-ffmpeg], [leave out the ffmpeg plugin])])
have_ffmpeg=no
AS_IF([test "$with_ffmpeg" != no],
      [PKG_CHECK_MODULES([FFMPEG],
        [libavformat >= 59.27 libavcodec libavutil libswresample libswscale],
        [have_ffmpeg=yes], [have_ffmpeg=no])])
ffmpeg_needs="FFmpeg 5.1 or later (libavformat-dev, libswresample-dev, libswscale-dev)"
AS_CASE([$with_ffmpeg:$have_ffmpeg],
        [yes:no], [AC_MSG_ERROR([--with-ffmpeg needs $ffmpeg_needs])],
        [:no], [AC_MSG_WARN([the ffmpeg plugin (media:PATH) is left out: it needs $ffmpeg_needs])])
dnl Its headers do not pass our warnings.
FFMPEG_CFLAGS=`echo " $FFMPEG_CFLAGS" | sed 's/ -I/ -isystem /g'`
AM_CONDITIONAL([HAVE_FFMPEG], [test "$have_ffmpeg" = yes])
])
