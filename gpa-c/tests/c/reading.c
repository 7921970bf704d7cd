// Trees, attributes, spreads, saved frames, and what a list or a submission can be told and asked.
#include "support.h"

static const char *const ATTRIBUTES[] = {"shader", "blur.comp", "radius", "4"};

// Sample 1 holds two of one label, of `groups` and of one workgroup.
static Recorder record(const Engine *engine, GpaPass pass, uint32_t groups) {
    Recorder recorder = begin(engine, pass, 0);
    CHECK(gpa_sample_begin(recorder.list, SAMPLE(.id = 1, .attribute_count = 2, .attributes = ATTRIBUTES)));
    dispatch(recorder, 2, "blur", groups);
    dispatch(recorder, 3, "blur", 1);
    CHECK(gpa_sample_end(recorder.list));
    return recorder;
}

static void check_attributes(uint32_t count, const char *const *attributes) {
    assert(count == 2);
    for (int index = 0; index < 4; index++) assert(!strcmp(attributes[index], ATTRIBUTES[index]));
}

static void rows_and_spreads(const Engine *engine) {
    GpaSession session;
    CHECK(gpa_session_create(engine->context, REQUEST(.counters = "CSInvocations", .repeats = 3), &session));
    for (uint32_t repeat = 0; repeat < 3; repeat++) {
        GpaPass pass;
        CHECK(gpa_session_pass(session, repeat, &pass));
        submit(engine, pass, record(engine, pass, 2 + 3 * repeat));
    }
    GpaResults results = finish(session);
    GpaRow parent = {.size = sizeof parent}, child = parent;
    CHECK(gpa_results_row(results, 0, &parent));
    CHECK(gpa_results_row(results, 2, &child));
    assert(parent.depth == 0 && parent.child_count == 2 && child.depth == 1 && child.child_count == 0);
    assert(child.attribute_count == 0 && !child.attributes);
    check_attributes(parent.attribute_count, parent.attributes);
    GpaValue minimum = {.size = sizeof minimum}, range = minimum;
    CHECK(gpa_results_spread(results, 1, 0, &minimum, &range));
    assert(groups_of(results, 2) == 5 && minimum.count == 2 * 64 && range.count == 6 * 64);
    REFUSED(gpa_results_spread(results, 1, 1, &minimum, &range), GPA_STATUS_NOT_FOUND, "spread");
}

static void frames(const Engine *engine) {
    GpaFrames frames;
    GpaPass pass;
    GpaPassInfo info = {.size = sizeof info};
    CHECK(gpa_frames_create(engine->context, REQUEST(.counters = "CSInvocations"), &frames));
    CHECK(gpa_frames_begin(frames, &pass));
    CHECK(gpa_frames_begin(frames, &pass));
    CHECK(gpa_pass_info(pass, &info));
    submit(engine, pass, record(engine, pass, 2));
    CHECK(gpa_pass_destroy(pass));
    CHECK(gpa_context_wait_idle(engine->context, LIMIT));
    CHECK(gpa_frames_poll(frames));

    uint32_t count;
    GpaFrameSample samples[3] = {{.size = sizeof samples[0]}};
    CHECK(gpa_frames_read(frames, "CSInvocations", 3, samples, &count));
    assert(count == 3 && samples[0].parent == GPA_NO_PARENT && samples[0].child_count == 2);
    assert(samples[2].parent == 0 && samples[1].occurrence == 0 && samples[2].occurrence == 1);
    check_attributes(samples[0].attribute_count, samples[0].attributes);

    GpaResults results;
    GpaRow row = {.size = sizeof row};
    REFUSED(gpa_frames_results(frames, 1, &results), GPA_STATUS_NOT_FOUND, "finished frame 1");
    CHECK(gpa_frames_results(frames, 0, &results));
    CHECK(gpa_results_row(results, 0, &row));
    assert(info.frame == 1 && row.frame == 1);
    CHECK(gpa_results_save(results, "frame.json"));
}

static void unknown_work_in_a_batch_of_the_engines_own(const Engine *engine) {
    GpaSession session;
    GpaPass pass = only_pass(engine, REQUEST(.counters = "CSInvocations,Overdraw"), &session);
    // The library resets and copies the queries of a reusable list in buffers of its own.
    Recorder recorder = begin(engine, pass, GPA_LIST_REUSABLE);
    REFUSED(gpa_list_set_geometry(recorder.list, 9), GPA_STATUS_INVALID_ARGUMENT, "geometry 9");
    CHECK(gpa_list_set_geometry(recorder.list, GPA_GEOMETRY_GENERATED_DISPATCHES));
    dispatch(recorder, 1, "uncounted", 0);
    dispatch(recorder, 2, "counted", 3);
    CHECK(gpa_list_set_geometry(recorder.list, GPA_GEOMETRY_VERTICES));
    uint32_t id;
    CHECK(gpa_sample_begin(recorder.list, SAMPLE(.id = 3)));
    CHECK(gpa_sample_id(recorder.list, &id));
    GpaRenderPass area = {.size = sizeof area, .width = 8, .height = 8, .flags = GPA_RENDER_PASS_UNKNOWN_SAMPLES};
    CHECK(gpa_edge_begin_render_pass(recorder.list, &area));
    engine_begin_render_pass(engine, recorder.commands);
    CHECK(gpa_edge_finish(recorder.list));
    CHECK(gpa_edge_end_render_pass(recorder.list));
    vkCmdEndRenderPass(recorder.commands);
    CHECK(gpa_edge_finish(recorder.list));
    CHECK(gpa_sample_end(recorder.list));
    end(recorder);

    GpaSubmission submission;
    GpaSubmissionInfo info = {.size = sizeof info};
    CHECK(gpa_submission_create(pass, 1, &recorder.list, &submission));
    CHECK(gpa_submission_info(submission, &info));
    assert(info.extra_count == 2 && info.extra_positions[0] == 0 && info.extra_positions[1] == 1);
    VkCommandBuffer plain = engine_begin_commands(engine, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    assert(vkEndCommandBuffer(plain) == VK_SUCCESS && !info.separate_resets);
    VkCommandBuffer buffers[] = {info.extra_command_buffers[0], plain, recorder.commands, info.extra_command_buffers[1]};
    VkSubmitInfo batch = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 4, .pCommandBuffers = buffers};
    assert(vkQueueSubmit(engine->queue, 1, &batch, VK_NULL_HANDLE) == VK_SUCCESS);
    CHECK(gpa_submission_submitted(submission, engine->queue));

    GpaResults results = finish(session);
    assert(strstr(value_of(results, 1, "CSInvocations").missing, "generated") && groups_of(results, 2) == 3);
    assert(id == 3 && strstr(value_of(results, 3, "Overdraw").missing, "samples per pixel"));
}

int main(void) {
    Engine engine = engine_create();
    rows_and_spreads(&engine);
    frames(&engine);
    unknown_work_in_a_batch_of_the_engines_own(&engine);
    engine_destroy(&engine);
    return 0;
}
