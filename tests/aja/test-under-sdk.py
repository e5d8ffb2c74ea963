# SPDX-License-Identifier: MIT
"""The aja plugin on the software card, with all of AJA's SDK between them."""

import unittest

import card_tests
import programs


class Card(card_tests.CardTests):
    module = programs.BUILD_DIR / "tests/aja/.libs/under-sdk.so"


if __name__ == "__main__":
    if not Card.module.exists():
        programs.skip("needs AJA's SDK: configure --with-aja=DIR")
    unittest.main()
