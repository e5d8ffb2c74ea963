dnl SPDX-License-Identifier: MIT
dnl Sets the conditionals HAVE_GSTREAMER, HAVE_GST_CUDA and HAVE_GST_CHECK, and their flags.
AC_DEFUN([INTEROP_CHECK_GSTREAMER], [
AC_ARG_WITH([gstreamer], [AS_HELP_STRING([--without-gstreamer], [leave out the GStreamer plugin])])
have_gstreamer=no have_gst_cuda=no have_gst_check=no
gst_needs="GStreamer 1.20 or later (libgstreamer-plugins-base1.0-dev)"
AS_IF([test "$with_gstreamer" != no],
      [PKG_CHECK_MODULES([GST], [gstreamer-video-1.0 >= 1.20 gstreamer-audio-1.0 glib-2.0 >= 2.70],
                         [have_gstreamer=yes], [have_gstreamer=no])])
AS_CASE([$with_gstreamer:$have_gstreamer],
        [yes:no], [AC_MSG_ERROR([--with-gstreamer needs $gst_needs])],
        [:no], [AC_MSG_NOTICE([the GStreamer plugin is left out: it needs $gst_needs])])
AS_IF([test "$have_gstreamer" = yes], [
  PKG_CHECK_VAR([GST_PLUGINS_DIR], [gstreamer-1.0], [pluginsdir])
  PKG_CHECK_MODULES([GST_CHECK], [gstreamer-check-1.0], [have_gst_check=yes], [:])
  AS_IF([test -z "$cuda_problem"],
        [PKG_CHECK_MODULES([GST_CUDA], [gstreamer-cuda-1.0 >= 1.24], [have_gst_cuda=yes], [:])])
  AS_IF([test "$have_gst_cuda" = yes],
        [AC_DEFINE([HAVE_GST_CUDA], [1], [Define if the elements speak memory:CUDAMemory.])],
        [AC_MSG_NOTICE([memory:CUDAMemory is left out of the GStreamer plugin: it needs the cuda
plugin, and gstreamer-cuda-1.0 of GStreamer 1.24 or later])])])
# Their headers do not pass our warnings.
GST_CFLAGS=$(echo " $GST_CFLAGS $GST_CUDA_CFLAGS" | sed 's/ -I/ -isystem /g')
AM_CONDITIONAL([HAVE_GSTREAMER], [test "$have_gstreamer" = yes])
AM_CONDITIONAL([HAVE_GST_CUDA], [test "$have_gst_cuda" = yes])
AM_CONDITIONAL([HAVE_GST_CHECK], [test "$have_gst_check" = yes])
])
