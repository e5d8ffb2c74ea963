/* SPDX-License-Identifier: MIT */
/* start-plugin [OPTION]: starts the cuda plugin, and prints the errno and the message. */
#include "plugin/plugin.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct interop_error error = {0};
    struct interop_runtime *runtime = NULL;
    struct plugin *plugin = NULL;
    if (interop_runtime_create(&runtime, &error) < 0)
        return EXIT_FAILURE;
    int status = argc > 1 ? interop_runtime_set_option(runtime, argv[1], &error) : 0;
    if (status == 0)
        status = runtime_plugin(runtime, "cuda", &plugin, &error);
    printf("%d %s\n", -status, error.message);
    interop_runtime_destroy(runtime);
    return EXIT_SUCCESS;
}
