#version 450
struct Vector { float x, y, z; };
struct Body { float x, y, z, mass; };
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer Buffer0 { Body bodies[]; };
layout(binding = 1) buffer Buffer1 { Vector velocities[]; };
layout(push_constant) uniform Numbers { uint n; float time; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= n) return;
    Body me = bodies[i];
    Vector pull = Vector(0, 0, 0);
    for (uint j = 0; j < n; j++) {
        Body other = bodies[j];
        Vector to = Vector(other.x - me.x, other.y - me.y, other.z - me.z);
        float nearness = 1.0 / sqrt(to.x * to.x + to.y * to.y + to.z * to.z + 0.01);
        float strength = other.mass * nearness * nearness * nearness;
        pull.x += to.x * strength;
        pull.y += to.y * strength;
        pull.z += to.z * strength;
    }
    velocities[i].x += pull.x * time;
    velocities[i].y += pull.y * time;
    velocities[i].z += pull.z * time;
}
