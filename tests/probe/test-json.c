/* SPDX-License-Identifier: MIT */
#include "base/macros.h"
#include "probe/sample.h"
#include "support/unit.h"

#include <cJSON.h>
#include <errno.h>
#include <interop/report.h>
#include <stdlib.h>

/* With ' for ", and no white space between tokens. */
static const char *const expected_parts[] = {
    "{'schema':'interop.report/1','version':'9.8.7','probed_at':'2023-11-14T22:13:20Z',"
    "'duration_seconds':0.25,'boot_id':'boot','kernel':'6.1.0',",
    "'width':1000,'height':500,'rows':500,'row_bytes':2000,'stride':2000,'size':1000000},"
    "'quick':false,'passive':false,'require_verified':false,'searched':['/plugins'],",
    "{'name':'acme','file':'/plugins/acme.so','version':'1.0','status':'loaded',"
    "'condition':'ready','reason':null}",
    "{'id':'acme:card0','kind':'nic','simulated':false,'on_air':true,"
    "'description':'Card \\'A\\'','driver':'acme 2.1','pci_address':'0000:19:00.0','uuid':null}",
    "{'id':'gpu:0','simulated':false,'description':null,'driver':'gpu 3',"
    "'pci_address':'0000:1a:00.0','uuid':'GPU-1'}",
    "{'device':'acme:card0','memory':'gpu:0','direction':'playout','simulated':false,"
    "'own_memory':false,'selected':'pinned-host','probed_at':'2023-11-14T22:13:21Z',",
    "{'rung':'rdma-dmabuf','result':'content_mismatch','enabled':false,'evidence':'exact',"
    "'reason':'it went astray','advice':'call the vendor',"
    "'fault':{'kind':'overrun','first_bad_offset':-64,'bad_bytes':7},'checked_bytes':1000,"
    "'error_code':-5,'native_code':'9223372036854775807',",
    "'findings':[{'id':'iommu','message':'the IOMMU translates','fix':'boot with iommu=pt'}]",
    "'advice':null,'fault':null,'checked_bytes':0,'error_code':null,'native_code':null,"
    "'format':null,'bytes_per_second':null,'findings':[]}",
    "'bytes_per_second':60000000,",
};

START_TEST(writes_every_member)
{
    struct interop_error error;
    char *json = NULL;
    setenv("TZ", "EST5", 1);
    assert_ok(interop_report_to_json(&sample_report()->report, &json, &error));
    ck_assert_str_eq(json + strlen(json) - 2, "}\n");
    cJSON_Minify(json);
    for (char *quote = json; (quote = strchr(quote, '"'));)
        *quote = '\'';
    for (size_t i = 0; i < COUNT_OF(expected_parts); i++)
        ck_assert_msg(strstr(json, expected_parts[i]), "missing: %s", expected_parts[i]);
    free(json);
}
END_TEST

static long allocations_before_failure;
static long live_allocations;

static void *failing_malloc(size_t size)
{
    if (allocations_before_failure-- == 0)
        return NULL;
    live_allocations++;
    return malloc(size);
}

static void counting_free(void *memory)
{
    live_allocations -= memory != NULL;
    free(memory);
}

START_TEST(any_failed_allocation_gives_no_json)
{
    const struct interop_report *report = &sample_report()->report;
    cJSON_InitHooks(&(cJSON_Hooks){failing_malloc, counting_free});
    for (long failing = 0;; failing++) {
        struct interop_error error;
        char *json = error.message;
        allocations_before_failure = failing;
        const int status = interop_report_to_json(report, &json, &error);
        ck_assert_int_eq(live_allocations, 0);
        if (allocations_before_failure >= 0) {
            ck_assert_int_eq(status, 0);
            ck_assert_int_gt(failing, 100);
            free(json);
            break;
        }
        ck_assert_int_eq(status, -ENOMEM);
        ck_assert_ptr_null(json);
    }
    cJSON_InitHooks(NULL);
}
END_TEST

START_TEST(refuses_null)
{
    char *json = NULL;
    ck_assert_int_eq(interop_report_to_json(NULL, &json, NULL), -EINVAL);
    ck_assert_int_eq(interop_report_to_json(&sample_report()->report, NULL, NULL), -EINVAL);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("report");
    TCase *json = test_case(suite, "json");
    tcase_add_test(json, writes_every_member);
    tcase_add_test(json, any_failed_allocation_gives_no_json);
    tcase_add_test(json, refuses_null);
    return suite;
}
