# SPDX-License-Identifier: MIT
import re
import subprocess
import unittest

import programs

LIBRARY = programs.BUILD_DIR / ".libs/libinterop.so"
VENDOR_SYMBOL = re.compile(r"_*(cu[A-Z]|cuda|nvml|ibv_|mlx5|v4l2_|rdma_(create|resolve|get)_)")
VENDOR_LIBRARY = re.compile(r"lib(cuda|nvidia|ibverbs|rdmacm|mlx5|v4l)")


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def symbols(path, *flags):
    """Leaves out the absolute symbols, which name versions."""
    rows = [line.split() for line in output("nm", "-P", *flags, path).splitlines()]
    return {row[0].split("@")[0] for row in rows if len(row) > 1 and row[1] != "A"}


def exports(path):
    return symbols(path, "-D", "--defined-only")


def needed(path):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", output("readelf", "-d", path))


def public_names():
    headers = (programs.SOURCE_DIR / "core/include/interop").glob("*.h")
    return set(re.findall(r"\binterop_\w+", "".join(path.read_text() for path in headers)))


def private_exports(path):
    return exports(path) - public_names()


def vendor_traces(path):
    names = symbols(path) | symbols(path, "-D")
    return [*filter(VENDOR_SYMBOL.match, names), *filter(VENDOR_LIBRARY.match, needed(path))]


def plugin_faults(path):
    """A plugin exports its entry alone, never links the core, and finds CUDA at run time."""
    return [
        *(name for name in exports(path) if not name.startswith("interop_plugin_entry")),
        *(name for name in needed(path) if name.startswith(("libinterop", "libcuda"))),
    ]


class Symbols(programs.TestCase):
    def test_the_library_exports_only_its_public_api(self):
        self.assertIn("interop_version", exports(LIBRARY))
        self.assertEqual(private_exports(LIBRARY), set())

    def test_the_library_and_the_programs_know_no_vendor(self):
        for path in [LIBRARY, *programs.BUILD_DIR.glob("probes/**/interop-*")]:
            if path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
                self.assertEqual(vendor_traces(path), [], path)

    def test_plugins_stand_alone(self):
        plugins = list(programs.plugin_dir().glob("*.so"))
        self.assertTrue(plugins)
        for plugin in plugins:
            self.assertEqual(plugin_faults(plugin), [], plugin)

    def test_each_check_catches_a_bad_library(self):
        directory = self.scratch()
        source, bad = directory / "bad.c", directory / "bad.so"
        link = ["cc", "-shared", "-fPIC", source, "-Wl,--no-as-needed", "-o"]
        source.write_text("int cuInit(int); int interop_secret(void) { return cuInit(0); }\n")
        output(*link, directory / "libcuda.so")
        output(*link, bad, f"-L{directory}", "-lcuda")
        self.assertEqual(private_exports(bad), {"interop_secret"})
        self.assertEqual(vendor_traces(bad), ["cuInit", "libcuda.so"])
        self.assertEqual(plugin_faults(bad), ["interop_secret", "libcuda.so"])


if __name__ == "__main__":
    unittest.main()
