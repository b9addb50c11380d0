#version 460
// A fetch, a position, and two outputs of which one is never read.
layout(location = 0) in vec4 position;
layout(location = 0) out vec2 place;
layout(location = 1) out float unread;
void main() {
    gl_Position = position;
    place = position.xy;
    unread = sqrt(position.z);
}
