# SPDX-License-Identifier: MIT
import shutil
import subprocess
import unittest

import programs

INCLUDE_DIR = programs.SOURCE_DIR / "core/include"
HEADERS = sorted(INCLUDE_DIR.glob("interop/*.h"))
C = ["cc", "-xc", "-std=c11"]
CXX = ["c++", "-xc++", "-std=c++11"]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wundef", "-Werror"]


def complaints(compiler, directory, name):
    """What the compiler says to a file that includes this header twice, and nothing else."""
    done = subprocess.run(
        [*compiler, *STRICT, "-fsyntax-only", f"-I{directory}", "-"],
        input=f"#include <{name}>\n#include <{name}>\nint not_empty;\n",
        capture_output=True,
        text=True,
        check=False,
    )
    return done.stderr or ("failed" if done.returncode else "")


class Headers(programs.TestCase):
    def assert_each_compiles(self, compiler):
        self.assertTrue(HEADERS)
        for header in HEADERS:
            found = complaints(compiler, INCLUDE_DIR, f"interop/{header.name}")
            self.assertFalse(found, found)

    def need_cxx(self):
        if not shutil.which(CXX[0]):
            self.skipTest("needs a C++ compiler")

    def test_each_compiles_alone_as_c(self):
        self.assert_each_compiles(C)

    def test_each_compiles_alone_as_cxx(self):
        self.need_cxx()
        self.assert_each_compiles(CXX)

    def test_plugin_h_needs_no_other_header_of_ours(self):
        alone = self.scratch()
        shutil.copy(INCLUDE_DIR / "interop/plugin.h", alone)
        self.assertEqual(complaints(C, alone, "plugin.h"), "")

    def test_a_header_that_leans_on_another_is_caught(self):
        directory = self.scratch()
        (directory / "bad.h").write_text("size_t f(void);\n")
        self.assertIn("size_t", complaints(C, directory, "bad.h"))

    def test_a_header_that_is_not_cxx_is_caught(self):
        self.need_cxx()
        directory = self.scratch()
        (directory / "bad.h").write_text("void f(int class);\n")
        self.assertEqual(complaints(C, directory, "bad.h"), "")
        self.assertNotEqual(complaints(CXX, directory, "bad.h"), "")


if __name__ == "__main__":
    unittest.main()
