/* SPDX-License-Identifier: MIT */
/* interop-pipe: moves frames from a source to a sink. */
#include "common/output.h"
#include "pipe/run.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    struct run run;
    struct output stats;
    program_start("interop-pipe");
    run_parse(&run, argc, argv);
    if (run.pipe.stats_path)
        output_prepare(&stats, run.pipe.stats_path);
    pipe_catch_signals();

    run_pump(&run);
    run_summarise(&run);
    if (run.pipe.stats_path && run.started_ns) {
        char *text = run_stats(&run);
        const enum exit_status written = output_write(&stats, text);
        run.pipe.status = run.pipe.status ? run.pipe.status : written;
        free(text);
    }
    run_close(&run);
    setup_release(&run.setup);
    return (int)run.pipe.status;
}
