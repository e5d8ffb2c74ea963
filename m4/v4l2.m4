dnl SPDX-License-Identifier: MIT
AC_DEFUN([INTEROP_CHECK_V4L2], [
AC_ARG_WITH([v4l2], [AS_HELP_STRING([--without-v4l2], [leave out the v4l2 plugin])])
have_v4l2=no
AS_IF([test "$with_v4l2" != no], [AC_CHECK_HEADER([linux/videodev2.h], [have_v4l2=yes])])
AS_CASE([$with_v4l2:$have_v4l2],
        [yes:no], [AC_MSG_ERROR([--with-v4l2 needs linux/videodev2.h (linux-libc-dev)])],
        [:no], [AC_MSG_WARN([the v4l2 plugin is left out: install linux-libc-dev for it])])
AM_CONDITIONAL([HAVE_V4L2], [test "$have_v4l2" = yes])
])
