dnl SPDX-License-Identifier: MIT
AC_DEFUN([INTEROP_CHECK_VERBS], [
AC_ARG_WITH([verbs], [AS_HELP_STRING([--without-verbs], [leave out the verbs plugin])])
have_verbs=no
AS_IF([test "$with_verbs" != no],
      [PKG_CHECK_MODULES([VERBS], [libibverbs], [have_verbs=yes], [have_verbs=no])])
AS_CASE([$with_verbs:$have_verbs],
        [yes:no], [AC_MSG_ERROR([--with-verbs needs libibverbs (libibverbs-dev)])],
        [:no], [AC_MSG_WARN([the verbs plugin is left out: install libibverbs-dev for it])])
AS_IF([test "$have_verbs" = yes],
      [PKG_CHECK_MODULES([MLX5], [libmlx5],
        [AC_DEFINE([HAVE_MLX5], [1], [Define if a GPU can be given a ConnectX's own queues.])
         VERBS_LIBS="$VERBS_LIBS $MLX5_LIBS"],
        [AC_MSG_NOTICE([without libmlx5, a resident loop always uses a relay thread])])])
AM_CONDITIONAL([HAVE_VERBS], [test "$have_verbs" = yes])
])
