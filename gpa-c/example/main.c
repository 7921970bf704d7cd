// Replays a frame once per pass, and prints what each draw and dispatch cost: example [CAPTURE]
#include <stdio.h>

#include "engine.h"

static void begin_sample(GpaList list, uint32_t id, uint32_t kind, const char *label) {
    GpaSampleDesc sample = {.size = sizeof sample, .id = id, .kind = kind, .label = label};
    CHECK(gpa_sample_begin(list, &sample));
}

static void record_frame(const Engine *engine, VkCommandBuffer commands, GpaList list) {
    begin_sample(list, 0, GPA_KIND_DISPATCH, "culling");
    vkCmdDispatch(commands, 10, 1, 1);
    CHECK(gpa_sample_end(list));

    // No query may cross a render-pass boundary, so the list is told of each.
    begin_sample(list, 1, GPA_KIND_RENDER_PASS, "opaque");
    GpaRenderPass area = {.size = sizeof area, .width = ENGINE_WIDTH, .height = ENGINE_HEIGHT};
    CHECK(gpa_edge_begin_render_pass(list, &area));
    engine_begin_render_pass(engine, commands);
    CHECK(gpa_edge_finish(list));

    begin_sample(list, 2, GPA_KIND_DRAW, "terrain");
    vkCmdDraw(commands, 3000, 1, 0, 0);
    CHECK(gpa_sample_end(list));
    begin_sample(list, 3, GPA_KIND_DRAW, "trees");
    vkCmdDraw(commands, 36, 20, 0, 0);
    CHECK(gpa_sample_end(list));

    CHECK(gpa_edge_end_render_pass(list));
    vkCmdEndRenderPass(commands);
    CHECK(gpa_edge_finish(list));
    CHECK(gpa_sample_end(list));
}

static void run_pass(const Engine *engine, GpaPass pass) {
    VkCommandBuffer commands = engine_begin_commands(engine, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    GpaListDesc desc = {
        .size = sizeof desc, .command_buffer = commands, .queue_family = engine->family};
    GpaList list;
    CHECK(gpa_list_begin(pass, &desc, &list));
    record_frame(engine, commands, list);
    CHECK(gpa_list_end(list));
    vkEndCommandBuffer(commands);

    GpaSubmission submission;
    CHECK(gpa_submission_create(pass, 1, &list, &submission));
    CHECK(gpa_submission_submit(submission, engine->queue, VK_NULL_HANDLE));
    CHECK(gpa_list_destroy(list));
}

static void print(GpaResults results) {
    GpaResultsInfo table = {.size = sizeof table};
    CHECK(gpa_results_info(results, &table));
    for (uint32_t index = 0; index < table.row_count; index++) {
        GpaRow row = {.size = sizeof row};
        CHECK(gpa_results_row(results, index, &row));
        printf("%s:", row.label);
        for (uint32_t column = 0; column < table.counter_count; column++) {
            GpaCounterInfo counter = {.size = sizeof counter};
            GpaValue value = {.size = sizeof value};
            CHECK(gpa_results_counter(results, column, &counter));
            CHECK(gpa_results_value(results, index, column, &value));
            if (value.missing) printf(" %s missing (%s)", counter.name, value.missing);
            else printf(" %s=%.0f", counter.name, value.real);
        }
        printf("\n");
    }
}

int main(int argc, char **argv) {
    Engine engine = engine_create();
    GpaRequest request = {.size = sizeof request,
                          .counters = "IAVertices, IAPrimitives, CSInvocations, GPUTime"};
    GpaSession session;
    uint32_t pass_count;
    CHECK(gpa_session_create(engine.context, &request, &session));
    CHECK(gpa_session_pass_count(session, &pass_count));
    for (uint32_t index = 0; index < pass_count; index++) {
        GpaPass pass;
        CHECK(gpa_session_pass(session, index, &pass));
        run_pass(&engine, pass);
        CHECK(gpa_pass_destroy(pass));
    }
    CHECK(gpa_session_end(session));

    GpaResults results;
    CHECK(gpa_session_results(session, UINT64_C(30000000000), &results));
    print(results);
    if (argc > 1) CHECK(gpa_results_save(results, argv[1]));
    CHECK(gpa_results_destroy(results));
    CHECK(gpa_session_destroy(session));
    engine_destroy(&engine);
    return 0;
}
