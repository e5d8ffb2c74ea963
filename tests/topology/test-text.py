# SPDX-License-Identifier: MIT
"""The real lspci's text for a synthetic machine, as people paste, save and cut it."""

import re
import unittest

import synthetic
from synthetic import FAR_GPU, GPU, NIC, distances, lspci, topology


def each_line(change):
    return lambda text: "".join(change(line) for line in text.splitlines(keepends=True))


PASTED = {
    "prompt and fence": lambda text: f"Hi,\n```console\nme@box:~$ sudo lspci -vvv\n{text}$\n```\n",
    "inline fence": lambda text: f"```{text.rstrip()}```",
    "spaces for tabs": lambda text: text.expandtabs(),
    "one space": lambda text: re.sub("[ \t]+", " ", text),
    "no indentation": each_line(lambda line: line.lstrip(" \t")),
    "indented": each_line(lambda line: "    " + line),
    "quoted": each_line(lambda line: "> > " + line),
    "double spaced": each_line(lambda line: line + "\n"),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no-break spaces": lambda text: text.expandtabs().replace(" ", "\xa0"),
    "no-break spaces in Latin-1": lambda text: text.replace(" ", "\xa0").encode("latin-1"),
    "coloured": lambda text: re.sub(r"00\.0|Width", "\x1b[01;31m\x1b[K\\g<0>\x1b[m", text),
    "Markdown ate a backslash": lambda text: text.replace("\\-", "-"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "twice": lambda text: text + text,
    "beside a table": lambda text: f"+-----+\n| GPU 0 |\n|-----|\n{text}- 01.0 is the slot\n",
    **{
        encoding: lambda text, encoding=encoding: text.replace("\n", "\r\n").encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")
    },
}


def without_records(text, *starts):
    return "\n\n".join(record for record in text.split("\n\n") if not record.startswith(starts))


class Text(synthetic.TestCase):
    def setUp(self):
        super().setUp()
        self.machine.functions["0000:02:01.0"].acs = synthetic.REDIRECTING
        self.machine.functions[synthetic.CARD].width = 4

    def test_every_form_agrees_with_sysfs(self):
        root = self.tree()
        for flags in ("-vvv", "-vv", "-vvvD", "-vvnn", "-vvvnnkD", "-vvn"):
            with self.subTest(flags):
                self.assertEqual(topology(lspci(root, flags))["pairs"], topology(root)["pairs"])

    def test_without_root_or_detail_acs_is_unknown(self):
        whole = self.tree()
        self.machine.config_size = 64
        for text in (lspci(self.tree(), "-vvv"), lspci(whole, "-v")):
            self.assertEqual(distances(topology(text)), distances(topology(whole)))
            self.assertEqual(synthetic.pair(text, GPU, NIC)["acs"], "unknown")

    def test_a_tree_gives_the_distances(self):
        self.machine.numa = {}
        self.machine.functions["10000:e0:06.0"] = synthetic.port(synthetic.ROOT_PORT, 0xE1, 0xE1)
        self.machine.functions["10000:e1:00.0"] = synthetic.Function(synthetic.NIC_IDS)
        root = self.tree()
        expected = distances(topology(root))
        for text in (
            lspci(root, "-tv"),
            lspci(root, "-tvnn"),
            lspci(root, "-t") + lspci(root, "-n"),
        ):
            self.assertEqual(distances(topology(text)), expected)

    def test_a_transcript_adds_records_to_its_tree(self):
        root = self.tree()
        records = [lspci(root, "-vvv", "-s", address) for address in (GPU, FAR_GPU, "40:01.0")]
        text = "$ lspci\n".join([lspci(root, "-tv"), *records])
        self.assertEqual(distances(topology(text)), distances(topology(root)))

    def test_a_tree_with_two_buses_below_a_bridge(self):
        text = (
            "-[0000:00]---01.0-[01-02]--+-[0000:01]---00.0\n"
            "                           \\-[0000:02]-+-00.0\n"
            "                                       \\-00.1\n"
        )
        self.assertEqual(synthetic.pair(text, "01:00.0", "02:00.1")["distance"], "PIX")

    def test_pasting_changes_nothing(self):
        root = self.tree()
        for flags in ("-vvv", "-tv"):
            text = lspci(root, flags)
            expected = topology(text)
            for name, change in PASTED.items():
                with self.subTest(flags=flags, change=name):
                    self.assertEqual(topology(change(text)), expected)

    def test_the_output_of_a_later_command_belongs_to_no_function(self):
        text = lspci(self.tree(), "-vvv")
        later = "$ lspci -vvv | grep LnkSta\n\t\tLnkSta:\tSpeed 8GT/s, Width x1\n"
        self.assertEqual(topology(text + later), topology(text))

    def test_a_dump_that_lacks_a_bridge_gives_no_distance_that_depends_on_it(self):
        bridges = [address[5:] for address, it in self.machine.functions.items() if it.buses]
        for self.machine.config_size in (64, 4096):
            root = self.tree()
            text = lspci(root, "-vvv")
            whole = distances(topology(root))
            for lost in [*([bridge] for bridge in bridges), ["00:01.0", "01:00.0"]]:
                with self.subTest(lost=lost, config=self.machine.config_size):
                    found = distances(topology(without_records(text, *lost)))
                    self.assertEqual(
                        {found[key] for key in whole if found[key] != whole[key]}, {"unknown"}
                    )
            self.assert_refused(without_records(text, *bridges), "bridges above", "lspci -tv")
            self.assert_refused(lspci(root, "-vvv", "-d", "10de:"), GPU, "sudo lspci -vvv")
            self.assert_refused(lspci(root), "bridges above")

    def test_loops_are_refused(self):
        root = self.tree()
        text = lspci(root, "-vvv")
        for wrong in ("00", "01", "02", "04"):
            looped = text.replace("primary=02, secondary=03", f"primary=02, secondary={wrong}")
            self.assert_refused(looped, "loop in the bus numbers", "0000:02:00.0")
        self.assert_refused(lspci(root, "-tv").replace("[03]", "[01]"), "line 2: a loop")

    def test_two_machines_are_refused(self):
        text = lspci(self.tree(), "-vvv")
        self.assert_refused(text + text.replace("secondary=81", "secondary=82"), "0000:80:01.0")

    def test_what_is_no_dump_is_named(self):
        self.assert_refused("", "is empty", "lspci")
        self.assert_refused("bash: lspci: command not found\n", "no PCI function")
        self.assert_refused(b"\x1f\x8b\x08\x00", "gzip")

    def test_a_name_stays_text(self):
        text = "00:01.0 3D controller: \x1b]0;x\x07%n\u202e\n00:02.0 3D controller: b\n"
        self.assertEqual(topology(text)["functions"][0]["name"], "]0;x%n?")


if __name__ == "__main__":
    unittest.main()
