# SPDX-License-Identifier: MIT
"""The aja plugin on the software card, with a stand-in for its layer on AJA's SDK."""

import unittest

import card_tests
import programs


class Card(card_tests.CardTests):
    module = programs.BUILD_DIR / "tests/aja/.libs/without-sdk.so"


if __name__ == "__main__":
    unittest.main()
