# Only `./dev wheel` builds the extension, so nothing else needs Python's headers.
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
EXTRA_LTLIBRARIES = bindings/python/_native.la
CLEANFILES += $(EXTRA_LTLIBRARIES)
every-program: $(EXTRA_LTLIBRARIES)

bindings_python__native_la_SOURCES = \
	bindings/python/native/array.c \
	bindings/python/native/dlpack.c \
	bindings/python/native/elements.h \
	bindings/python/native/frame.c \
	bindings/python/native/handle.c bindings/python/native/handle.h \
	bindings/python/native/io.c \
	bindings/python/native/log.c \
	bindings/python/native/module.c \
	bindings/python/native/native.h \
	bindings/python/native/runtime.c \
	bindings/python/native/values.c \
	bindings/python/native/video.c
bindings_python__native_la_CPPFLAGS = $(AM_CPPFLAGS) -isystem $(PYTHON_INCLUDE)
bindings_python__native_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere \
	-export-symbols-regex '^PyInit_'
bindings_python__native_la_LIBADD = libinterop.la

.PHONY: wheel-parts
wheel-parts: libinterop.la $(worker_PROGRAMS) $(plugin_LTLIBRARIES) bindings/python/_native.la

EXTRA_DIST += pyproject.toml bindings/python/packages.txt \
	bindings/python/backend/interop_backend.py bindings/python/backend/pack_wheel.py \
	bindings/python/interop_media/__init__.py \
	bindings/python/interop_media/_array.py \
	bindings/python/interop_media/_convert.py \
	bindings/python/interop_media/_elements.py \
	bindings/python/interop_media/_end.py \
	bindings/python/interop_media/_errors.py \
	bindings/python/interop_media/_frame.py \
	bindings/python/interop_media/_log.py \
	bindings/python/interop_media/_native.pyi \
	bindings/python/interop_media/_operand.py \
	bindings/python/interop_media/_probe.py \
	bindings/python/interop_media/_runtime.py \
	bindings/python/interop_media/_side_data.py \
	bindings/python/interop_media/_sink.py \
	bindings/python/interop_media/_source.py \
	bindings/python/interop_media/_streams.py \
	bindings/python/interop_media/_video.py \
	bindings/python/interop_media/_waits.py \
	bindings/python/interop_media/py.typed
