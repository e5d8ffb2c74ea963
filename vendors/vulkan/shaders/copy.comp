// SPDX-License-Identifier: MIT
// Copies whole words. It is the route that a readback takes, apart from the copy engine.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

void main()
{
    for (uint i = gl_GlobalInvocationID.x; i < job.size / 4u; i += gl_NumWorkGroups.x * THREADS)
        Words(job.result).at[i] = Words(job.first).at[i];
}
