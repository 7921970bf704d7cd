// What the C tests share. Each is a program that exits with 0 if all is well.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "engine.h"

#define LIMIT UINT64_C(60000000000)

// Asserts that a call fails with this status, and a message that holds these words.
#define REFUSED(call, status, words)                              \
    do {                                                          \
        GpaStatus got = call;                                     \
        if (got != status || !strstr(gpa_last_error(), words)) {  \
            fprintf(stderr, "%d: %s\n", got, gpa_last_error());   \
            assert(!#call);                                       \
        }                                                         \
    } while (0)

typedef struct Recorder {
    VkCommandBuffer commands;
    GpaList list;
} Recorder;

static inline Recorder begin(const Engine *engine, GpaPass pass, uint32_t flags) {
    Recorder recorder = {.commands = engine_begin_commands(engine, flags & GPA_LIST_SECONDARY
                                                                       ? VK_COMMAND_BUFFER_LEVEL_SECONDARY
                                                                       : VK_COMMAND_BUFFER_LEVEL_PRIMARY)};
    GpaListDesc desc = {.size = sizeof desc,
                        .command_buffer = recorder.commands,
                        .queue_family = engine->family,
                        .flags = flags};
    CHECK(gpa_list_begin(pass, &desc, &recorder.list));
    return recorder;
}

static inline void end(Recorder recorder) {
    CHECK(gpa_list_end(recorder.list));
    assert(vkEndCommandBuffer(recorder.commands) == VK_SUCCESS);
}

// Makes the submit call as an engine would, and returns the counterPassIndex.
static inline int32_t submit_by_hand(const Engine *engine, GpaPass pass, uint32_t count, const GpaList *lists) {
    GpaSubmission submission;
    GpaSubmissionInfo info = {.size = sizeof info};
    CHECK(gpa_submission_create(pass, count, lists, &submission));
    CHECK(gpa_submission_info(submission, &info));
    VkPerformanceQuerySubmitInfoKHR hardware = {.sType = VK_STRUCTURE_TYPE_PERFORMANCE_QUERY_SUBMIT_INFO_KHR,
                                                .counterPassIndex = info.counter_pass_index};
    VkSubmitInfo batch = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = info.counter_pass_index < 0 ? NULL : &hardware,
                          .commandBufferCount = info.command_buffer_count,
                          .pCommandBuffers = info.command_buffers};
    assert(vkQueueSubmit(engine->queue, 1, &batch, VK_NULL_HANDLE) == VK_SUCCESS);
    CHECK(gpa_submission_submitted(submission, engine->queue));
    return info.counter_pass_index;
}

static inline void submit(const Engine *engine, GpaPass pass, Recorder recorder) {
    GpaSubmission submission;
    end(recorder);
    CHECK(gpa_submission_create(pass, 1, &recorder.list, &submission));
    CHECK(gpa_submission_submit(submission, engine->queue, VK_NULL_HANDLE));
    CHECK(gpa_list_destroy(recorder.list));
}

#define SAMPLE(...) (&(GpaSampleDesc){.size = sizeof(GpaSampleDesc), __VA_ARGS__})
#define REQUEST(...) (&(GpaRequest){.size = sizeof(GpaRequest), __VA_ARGS__})

static inline void dispatch(Recorder recorder, uint32_t id, const char *label, uint32_t groups) {
    CHECK(gpa_sample_begin(recorder.list, SAMPLE(.id = id, .kind = GPA_KIND_DISPATCH, .label = label)));
    vkCmdDispatch(recorder.commands, groups, 1, 1);
    CHECK(gpa_sample_end(recorder.list));
}

// Begins a session of one pass, and returns that.
static inline GpaPass only_pass(const Engine *engine, const GpaRequest *request, GpaSession *session) {
    GpaPass pass;
    CHECK(gpa_session_create(engine->context, request, session));
    CHECK(gpa_session_pass(*session, 0, &pass));
    return pass;
}

static inline GpaResults finish(GpaSession session) {
    GpaResults results;
    CHECK(gpa_session_end(session));
    CHECK(gpa_session_results(session, LIMIT, &results));
    return results;
}

static inline GpaValue value_of(GpaResults results, uint32_t id, const char *counter) {
    uint32_t row, column;
    GpaValue value = {.size = sizeof value};
    CHECK(gpa_results_find_sample(results, id, &row));
    CHECK(gpa_results_find_counter(results, counter, &column));
    CHECK(gpa_results_value(results, row, column, &value));
    return value;
}

static inline uint64_t groups_of(GpaResults results, uint32_t id) {
    GpaValue value = value_of(results, id, "CSInvocations");
    assert(!value.missing && value.count % ENGINE_GROUP_SIZE == 0);
    return value.count / ENGINE_GROUP_SIZE;
}
