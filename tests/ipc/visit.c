/* SPDX-License-Identifier: MIT */
#include "ipc/visit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct visitor {
    bool (*change)(void);
    const struct visit *visit;
    _Atomic bool *is_published;
};

void visit_require(bool (*change)(void), const char *what)
{
    int status = 0;
    const pid_t child = fork();
    if (child == 0)
        _exit(change() ? EXIT_SUCCESS : EXIT_SKIP);
    if (child < 0 || waitpid(child, &status, 0) != child)
        abort();
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIP) {
        printf("SKIP: needs %s\n", what);
        exit(EXIT_SKIP);
    }
}

static void subscribe_changed(void *context)
{
    const struct visitor *visitor = context;
    struct interop_subscriber *subscriber = NULL;
    side_open(&far, "host", NULL);
    ck_assert(visitor->change());
    assert_soon(*visitor->is_published);
    ck_assert_int_eq(side_subscribe(&far, SUBSCRIBER(), &subscriber), visitor->visit->status);
    const struct interop_share_route route =
        subscriber ? route_of(subscriber) : (struct interop_share_route){0};
    assert_contains(subscriber ? route.reason : error.message, visitor->visit->reason);
    if (!subscriber)
        assert_contains(error.message, "--allow-user");
    ck_assert_int_eq(route.zero_copy, visitor->visit->zero_copy);
    if (subscriber)
        expect_frame(receive_frame(subscriber), 1);
    interop_subscriber_destroy(subscriber);
}

void visit_run(bool (*change)(void), const struct visit *visit)
{
    struct visitor visitor = {change, visit, shared_page()};
    ck_assert_int_eq(chmod(rig_directory, 0755), 0);
    const pid_t child = spawn(subscribe_changed, &visitor);
    side_open(&near, "host", NULL);
    must(side_publish(&near,
                      PUBLISHER(.allowed_user_count = visit->allowed_user != 0,
                                .allowed_users = &visit->allowed_user),
                      &publisher));
    *visitor.is_published = true;
    if (visit->status == 0) {
        must(interop_publisher_await_subscribers(publisher, 1, PATIENCE_MS, &error));
        send_frame(1);
    }
    join_child(child);
}
