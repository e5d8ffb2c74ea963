# A new scenario needs no line here: the whole directory is distributed.
EXTRA_DIST += docs/lab.md tests/lab/run tests/lab/packages.txt tests/lab/guest tests/lab/harness \
	tests/lab/scenarios

check_LTLIBRARIES += tests/lab/plugin/qemu.la
tests_lab_plugin_qemu_la_SOURCES = \
	tests/lab/plugin/edu.c \
	tests/lab/plugin/engine.c tests/lab/plugin/engine.h \
	tests/lab/plugin/memory.c \
	tests/lab/plugin/nvme.c \
	tests/lab/plugin/pci.c tests/lab/plugin/pci.h \
	tests/lab/plugin/plugin.c tests/lab/plugin/qemu.h \
	tests/lab/plugin/registrar.c \
	tests/lab/plugin/vfio.c tests/lab/plugin/vfio.h
tests_lab_plugin_qemu_la_LDFLAGS = $(TEST_PLUGIN_LINK_FLAGS)
