/* SPDX-License-Identifier: MIT */
#include "survey/advice.h"

#include "base/macros.h"

const char *advice_for(enum interop_result result, enum interop_rung rung)
{
    static const char *const advice[] = {
        [INTEROP_RESULT_NO_PROBE] = "Ask the plugin's vendor for a transfer hook.",
        [INTEROP_RESULT_SEED_FAILED] =
            "Check that the memory has room and works; try a smaller format.",
        [INTEROP_RESULT_TRANSFER_FAILED] = "Check the kernel log (dmesg), the link and the signal.",
        [INTEROP_RESULT_UNVERIFIED] =
            "Check the output itself, or pass --require-verified to keep to proved rungs.",
        [INTEROP_RESULT_READBACK_FAILED] =
            "Check the kernel log (dmesg) and the device's firmware.",
        [INTEROP_RESULT_CONTENT_MISMATCH] =
            "Do not use this rung. Check the device's driver, firmware and cabling.",
        [INTEROP_RESULT_UNAVAILABLE] =
            "Probe again once the device is free, permitted and connected.",
        [INTEROP_RESULT_PIN_FAILED] =
            "Check the locked-memory limit (ulimit -l) and the driver's support for this memory.",
        [INTEROP_RESULT_CRASHED] = "Report it to the plugin's vendor.",
        [INTEROP_RESULT_TIMED_OUT] =
            "Check the kernel log (dmesg); if the device is only slow, raise --timeout.",
    };
    if (result == INTEROP_RESULT_CONTENT_MISMATCH && interop_rung_is_rdma(rung))
        return "Do not use this rung. Check for a translating IOMMU, ACS redirection, or a card "
               "behind another host bridge than the GPU.";
    const char *text = TABLE_ENTRY(advice, result);
    return text ? text : "";
}
