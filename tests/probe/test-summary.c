/* SPDX-License-Identifier: MIT */
#include "base/macros.h"
#include "common/columns.h"
#include "probe/sample.h"
#include "probe/summary.h"
#include "support/unit.h"

#include <stdlib.h>
#include <wchar.h>

static struct sample *sample;
static char text[16384];

static void set_up(void)
{
    columns_start();
    sample = sample_report();
}

static char *summarise(void)
{
    char *summary = summary_of(&sample->report, false);
    ck_assert_int_lt(snprintf(text, sizeof text, "%s", summary), sizeof text);
    free(summary);
    return text;
}

START_TEST(shows_the_sample)
{
    ck_assert_str_eq(
        strchr(summarise(), '('),
        "(1.00 MB); 60 fps needs 60.0 MB/s\n"
        "Device acme:card0: Card \"A\" at 0000:19:00.0, acme 2.1\n"
        "\n"
        "DEVICE      MEMORY  DIRECTION   RUNG         RESULT                 RATE  60 FPS\n"
        "acme:card0  gpu:0   playout     rdma-dmabuf  content_mismatch          -  -\n"
        "acme:card0  gpu:0   playout   * pinned-host  delivered         60.0 MB/s  yes\n"
        "acme:card0  gpu:0   playout     staged       delivered         59.9 MB/s  no\n"
        "\n"
        "*  selected: the best enabled rung of its path\n"
        "Not shown: 1 unsupported rung; --json says why.\n"
        "\n"
        "acme:card0: content_mismatch, overrun\n"
        "  playout of gpu:0 over rdma-dmabuf: it went astray\n"
        "  What to do: call the vendor\n"
        "  Likely cause (iommu): the IOMMU translates\n"
        "  What to do: boot with iommu=pt\n");
}
END_TEST

START_TEST(marks_what_proves_less)
{
    sample->path.own_memory = true;
    sample->rungs[2].evidence = INTEROP_EVIDENCE_OVERWRITTEN;
    sample->rungs[3].result = INTEROP_RESULT_NO_PROBE;
    assert_contains(summarise(), "delivered ~       60.0 MB/s  yes     self-copy\n");
    assert_contains(text, "no_probe ?");
    assert_contains(text, "\n~  live source");
    assert_contains(text, "\nself-copy: a device copying its own memory");
}
END_TEST

START_TEST(merges_only_identical_failures)
{
    sample->rungs[1] = sample->rungs[0];
    sample->rungs[1].rung = INTEROP_RUNG_RDMA_PEER;
    assert_contains(summarise(), "over rdma-dmabuf, rdma-peer: it went astray\n");
    sample->rungs[1].reason = "it was late";
    assert_contains(summarise(), "astray\n  playout of gpu:0 over rdma-peer: it was late\n  What");
    sample->rungs[1].advice = "wait";
    assert_contains(summarise(), "overrun\n  playout of gpu:0 over rdma-peer: it was late\n");
}
END_TEST

START_TEST(a_path_with_no_supported_rung_keeps_one_row)
{
    for (unsigned i = 0; i < COUNT_OF(sample->rungs); i++) {
        sample->rungs[i] = sample->rungs[1];
        sample->rungs[i].rung = INTEROP_RUNG_RDMA_DMABUF + i;
    }
    sample->path.selected = INTEROP_RUNG_NONE;
    assert_contains(summarise(), "FPS\nacme:card0  gpu:0   playout    all   unsupported");
    assert_contains(text, "\n  playout of gpu:0: not offered\n");
}
END_TEST

START_TEST(names_a_refused_plugin)
{
    sample->plugin.status = INTEROP_PLUGIN_REFUSED;
    sample->plugin.reason = "others can write it";
    assert_contains(summarise(), "\n  acme: refused (/plugins/acme.so): others can write it\n");
}
END_TEST

static int width_of(const char *line, size_t bytes)
{
    wchar_t wide[1024];
    const size_t count = mbsnrtowcs(wide, &line, bytes, COUNT_OF(wide), &(mbstate_t){0});
    ck_assert_msg(count < COUNT_OF(wide), "a character was cut");
    return wcswidth(wide, count);
}

static const char *random_name(char *name, size_t size, uint64_t *seed)
{
    static const char *const letters[] = {"x", "é", "映", "🎥", "e\u0301"};
    name[0] = '\0';
    for (uint64_t left = 1 + test_random(seed) % (size / 4 - 1); left; left--)
        strncat(name, letters[test_random(seed) % COUNT_OF(letters)], 4);
    return name;
}

static void assert_fits_and_lines_up(char *lines)
{
    int column = 0;
    int rows = 0;
    for (char *line; (line = strsep(&lines, "\n"));) {
        ck_assert_int_le(width_of(line, strlen(line)), PAGE_COLUMNS);
        const char *heading = strstr(line, "  DIRECTION");
        const char *cell = strstr(line, "  playout  ");
        if (heading)
            column = width_of(line, (size_t)(heading - line));
        if (cell)
            rows += width_of(line, (size_t)(cell - line)) == column;
    }
    ck_assert_int_eq(rows, 3);
}

START_TEST(any_names_fit_and_line_up)
{
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        static char names[3][640];
        sample->device.id = random_name(names[0], round % 2 ? 320 : 40, &seed);
        sample->memory.id = random_name(names[1], round % 3 ? 320 : 40, &seed);
        sample->rungs[0].reason = random_name(names[2], sizeof names[2], &seed);
        sample->device.simulated = round % 5 == 0;
        sample->path.own_memory = round % 7 == 0;
        assert_fits_and_lines_up(summarise());
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("summary");
    TCase *summary = test_case(suite, "summary");
    tcase_add_checked_fixture(summary, set_up, NULL);
    tcase_add_test(summary, shows_the_sample);
    tcase_add_test(summary, marks_what_proves_less);
    tcase_add_test(summary, merges_only_identical_failures);
    tcase_add_test(summary, a_path_with_no_supported_rung_keeps_one_row);
    tcase_add_test(summary, names_a_refused_plugin);
    tcase_add_test(summary, any_names_fit_and_line_up);
    return suite;
}
