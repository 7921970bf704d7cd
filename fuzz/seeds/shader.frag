#version 460
#extension GL_EXT_demote_to_helper_invocation: require
layout(binding = 0) uniform sampler2D image;
float test(float x) {
    if (x < 0) demote;
    if (gl_HelperInvocation) discard;
    return sin(x);
}
#line 40
void main() {
    gl_FragDepth = test(test(texture(image, gl_FragCoord.xy).x));
}
