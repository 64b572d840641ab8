#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Buffer0 { uint to[]; };

void main() {}
