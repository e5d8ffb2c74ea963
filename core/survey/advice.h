/* SPDX-License-Identifier: MIT */
/* What a person can do about a result, when nothing more is known of its cause. */
#ifndef CORE_SURVEY_ADVICE_H
#define CORE_SURVEY_ADVICE_H

#include <interop/verify.h>

/* Empty if there is nothing to do. */
const char *advice_for(enum interop_result result, enum interop_rung rung);

#endif
