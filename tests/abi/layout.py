# SPDX-License-Identifier: MIT
"""layout.py HEADERS: prints asserts of the present offset and size of every public member."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

PREAMBLE = """
#include <stddef.h>
#define MEMBER(type, name, offset, size) _Static_assert(offsetof(struct type, name) == offset && \\
    sizeof(((struct type *)0)->name) == size, #type "." #name " has moved or changed size")
#define FIXED(type, size) _Static_assert(sizeof(struct type) == size, #type " has changed size")
#define GROWS(type, size) _Static_assert(sizeof(struct type) >= size, #type " has shrunk")
"""
# The library allocates these, and hands out one at a time.
LIBRARY_OWNS = re.compile(
    r"interop_(\w*report|check|frame|demotion|finding|resident_slot|topology\w*|pci\w*"
    r"|notice|kind|share_info)"
)


def members(body):
    for declaration in re.sub(r"__attribute__\(\(aligned\(\d+\)\)\)", "", body).split(";")[:-1]:
        hook = re.search(r"\(\*(\w+)\)", declaration)
        yield (hook or re.search(r"(\w+)\s*(\[.*\])?\s*$", declaration))[1]


def statements(source):
    for name, body in re.findall(r"struct (interop_\w+) \{([^{}]*)\}", source):
        kind = "GROWS" if "struct_size" in body or LIBRARY_OWNS.fullmatch(name) else "FIXED"
        yield f'printf("\\n{kind}({name}, %zu);\\n", sizeof(struct {name}));'
        for member in members(body):
            yield (
                f'printf("MEMBER({name}, {member}, %zu, %zu);\\n", '
                f"offsetof(struct {name}, {member}), sizeof(((struct {name} *)0)->{member}));"
            )


def main(headers):
    files = sorted(Path(headers, "interop").glob("*.h"))
    includes = "".join(f"#include <interop/{file.name}>\n" for file in files)
    compiler = ["cc", f"-I{headers}", "-x", "c", "-"]
    source = subprocess.check_output([*compiler, "-E", "-P"], input=includes, text=True)
    body = "\n".join(statements(source))
    program = f"{includes}#include <stddef.h>\n#include <stdio.h>\nint main(void) {{{body}}}"
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run([*compiler, "-o", f"{directory}/a"], input=program, text=True, check=True)
        asserts = subprocess.check_output(f"{directory}/a", text=True)
    print(f"/* Written by tests/abi/freeze. */\n{includes}{PREAMBLE}{asserts}", end="")


if __name__ == "__main__":
    main(sys.argv[1])
