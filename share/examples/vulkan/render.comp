// SPDX-License-Identifier: MIT
// Two ramps, and a white bar that moves four pixels with each frame.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) uniform writeonly image2D picture;
layout(push_constant) uniform Constants { uint number; };

void main()
{
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), size = imageSize(picture);
    bool is_bar = uint(at.x) / 4u == number % uint(size.x / 4);
    if (all(lessThan(at, size)))
        imageStore(picture, at, is_bar ? vec4(1) : vec4(vec2(at) / vec2(size), 0, 1));
}
