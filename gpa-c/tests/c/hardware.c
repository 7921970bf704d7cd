// VK_KHR_performance_query, as the test layer offers it.
#include "support.h"

static void draw(const Engine *engine, Recorder recorder, uint32_t id, uint32_t vertices) {
    GpaRenderPass area = {.size = sizeof area, .width = ENGINE_WIDTH, .height = ENGINE_HEIGHT};
    CHECK(gpa_edge_begin_render_pass(recorder.list, &area));
    engine_begin_render_pass(engine, recorder.commands);
    CHECK(gpa_edge_finish(recorder.list));
    CHECK(gpa_sample_begin(recorder.list, SAMPLE(.id = id, .kind = GPA_KIND_DRAW)));
    vkCmdDraw(recorder.commands, vertices, 1, 0, 0);
    CHECK(gpa_sample_end(recorder.list));
    CHECK(gpa_edge_end_render_pass(recorder.list));
    vkCmdEndRenderPass(recorder.commands);
    CHECK(gpa_edge_finish(recorder.list));
}

// Asserts that the request takes three hardware passes, which are a group or are not.
static GpaResults measure(const Engine *engine, const char *counters, int in_group) {
    GpaSession session, second;
    uint32_t passes;
    CHECK(gpa_session_create(engine->context, REQUEST(.counters = counters), &session));
    REFUSED(gpa_session_create(engine->context, REQUEST(.counters = counters), &second),
            GPA_STATUS_BUSY, "in use");
    CHECK(gpa_session_pass_count(session, &passes));
    assert(passes == 3);
    for (int32_t index = 0; index < 3; index++) {
        GpaPass pass;
        GpaPassInfo info = {.size = sizeof info};
        CHECK(gpa_session_pass(session, index, &pass));
        CHECK(gpa_pass_info(pass, &info));
        assert(info.source == GPA_SOURCE_HARDWARE && info.flags == (in_group ? GPA_PASS_IN_GROUP : 0));
        Recorder recorder = begin(engine, pass, 0);
        draw(engine, recorder, 1, 9);
        dispatch(recorder, 2, "blur", 4);
        end(recorder);
        assert(submit_by_hand(engine, pass, 1, &recorder.list) == (in_group ? index : 0));
        CHECK(gpa_list_destroy(recorder.list));
        CHECK(gpa_pass_destroy(pass));
    }
    GpaResults results = finish(session);
    assert(vkResetCommandPool(engine->device, engine->pool, 0) == VK_SUCCESS);
    assert(gpa_context_release_profiling_lock(engine->context) != GPA_STATUS_OK);
    CHECK(gpa_session_destroy(session));
    CHECK(gpa_context_release_profiling_lock(engine->context));
    return results;
}

int main(void) {
    Engine engine = engine_create();
    GpaResults apart = measure(&engine, "Vertices, Workgroups, Half Vertices, Busy", 0);
    assert(value_of(apart, 1, "Vertices").count == 9 && value_of(apart, 2, "Workgroups").real == 4);
    assert(value_of(apart, 1, "Half Vertices").real == 4.5 && value_of(apart, 2, "Busy").real == 62.5);
    GpaResults together = measure(&engine, "Triple Vertices", 1);
    assert(value_of(together, 1, "Triple Vertices").count == 27);

    GpaFrames frames;
    REFUSED(gpa_frames_create(engine.context, REQUEST(.counters = "Triple Vertices"), &frames),
            GPA_STATUS_INVALID_REQUEST, "in a session");
    engine_destroy(&engine);
    return 0;
}
