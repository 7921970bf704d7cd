#version 460
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int N = 4;
layout(binding = 0) buffer Data { mat2 m; uint data[]; };
shared float sums[2 * N];
void main() {
    for (uint i = 0; i < data[0]; i++) {
        switch (data[i]) {
            case 1: continue;
            case 2: return;
            default: sums[atomicAdd(data[1], 1)] = length(m * vec2(i));
        }
    }
}
