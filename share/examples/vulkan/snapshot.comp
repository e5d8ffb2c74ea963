// SPDX-License-Identifier: MIT
// Samples the frame at the picture's size.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D frame;
layout(binding = 1) writeonly buffer Picture { uint pixels[]; };
layout(push_constant) uniform Constants { uvec2 size; uint row_pixels; uint is_bgra; };

void main()
{
    uvec2 at = gl_GlobalInvocationID.xy;
    vec4 colour = textureLod(frame, (vec2(at) + 0.5) / vec2(size), 0);
    if (all(lessThan(at, size)))
        pixels[at.y * row_pixels + at.x] = packUnorm4x8(is_bgra != 0u ? colour.bgra : colour);
}
