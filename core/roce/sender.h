/* SPDX-License-Identifier: MIT */
/* A sender, step by step, for a caller that does its own waiting. */
#ifndef CORE_ROCE_SENDER_H
#define CORE_ROCE_SENDER_H

#include <interop/roce.h>

/*
 * Makes these bytes the next frame. `frame`, which may be NULL, says more of them. Both must last
 * until it has been sent. Another frame may replace it before sender_has_begun().
 */
void sender_load(struct interop_roce_sender *sender, const void *bytes,
                 const struct interop_frame *frame);
/* Sends all that is due. `*due_ns` is 0 once the frame is out, and else the time to go on. */
int sender_step(struct interop_roce_sender *sender, uint64_t *due_ns, struct interop_error *error);
bool sender_has_begun(const struct interop_roce_sender *sender);

#endif
