#version 460
// Interpolation, a derivative and a kill.
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(place, dFdx(place.x), 1);
    if (place.y < 0) discard;
}
