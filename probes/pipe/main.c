/* SPDX-License-Identifier: MIT */
/* interop-pipe: moves frames from a source to a sink. */
#include "pipe/run.h"

int main(int argc, char **argv)
{
    struct run run;
    program_start("interop-pipe");
    run_parse(&run, argc, argv);
    logs_prepare(&run);
    catch_signals();

    run_pump(&run);
    run_summarise(&run);
    const enum exit_status logged = logs_finish(&run);
    interop_sink_close(run.sink);
    interop_source_close(run.source);
    run_release(&run);
    return (int)(run.status ? run.status : logged);
}
