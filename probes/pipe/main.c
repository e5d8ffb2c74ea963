/* SPDX-License-Identifier: MIT */
/* interop-pipe: moves frames from a source to a sink. */
#include "pipe/run.h"

int main(int argc, char **argv)
{
    struct run run;
    program_start("interop-pipe");
    run_parse(&run, argc, argv);
    if (run.lists) {
        const enum exit_status listed = list_shares(run.lists_as_json);
        run_release(&run);
        return (int)listed;
    }
    logs_prepare(&run);
    catch_signals();

    run_pump(&run);
    run_summarise(&run);
    const enum exit_status logged = logs_finish(&run);
    /* The source first: then nothing overwrites the frames that subscribers have yet to read. */
    interop_source_close(run.source);
    interop_sink_close(run.sink);
    run_release(&run);
    return (int)(run.status ? run.status : logged);
}
