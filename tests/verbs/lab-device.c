/* SPDX-License-Identifier: MIT */
/* The Soft-RoCE device that the lab's scenario has made. */
#include "verbs/rig.h"

#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

void device_set_up(void)
{
    ck_assert_msg(getenv("INTEROP_LAB_MACHINE"), "this removes a device: use ./dev lab");
}

void device_tear_down(void)
{
}

/* The command does not return until the device's users have left. */
void device_remove(void)
{
    char words[][8] = {"rdma", "link", "delete", DEVICE_NAME};
    char *const arguments[] = {words[0], words[1], words[2], words[3], NULL};
    pid_t child = 0;
    ck_assert_int_eq(posix_spawnp(&child, words[0], NULL, NULL, arguments, environ), 0);
}
