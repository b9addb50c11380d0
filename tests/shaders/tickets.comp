#version 450
// Atomics that all invocations fight over, and whose old values are used.
layout(local_size_x = 100) in;

layout(binding = 0) coherent buffer Counters { uint next; uint product; uint exchanged; };
layout(binding = 1) writeonly buffer Tickets { uvec4 tickets[]; };

shared uint next_here;

void main() {
    uint id = gl_GlobalInvocationID.x;
    if (gl_LocalInvocationIndex == 0) {
        next_here = 0;
    }
    barrier();
    uint ticket = id % 3 == 0 ? ~0u : atomicAdd(next, 1);
    tickets[id] = uvec4(ticket, atomicAdd(next_here, 2), atomicExchange(exchanged, id + 1), 0);

    uint seen = 1;
    for (;;) {
        uint old = atomicCompSwap(product, seen, seen * (2 * id + 1));
        if (old == seen) {
            break;
        }
        seen = old;
    }
}
