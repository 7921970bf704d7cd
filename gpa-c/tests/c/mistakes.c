// Each mistake has a status and a message, and leaves the session usable.
#include "support.h"

static void handles_and_pointers_are_checked(const Engine *engine) {
    GpaSession session;
    GpaPass pass = only_pass(engine, REQUEST(.counters = "GPUTime"), &session);
    REFUSED(gpa_session_end((GpaSession){0}), GPA_STATUS_INVALID_HANDLE, "null");
    REFUSED(gpa_session_end((GpaSession){pass.id}), GPA_STATUS_INVALID_HANDLE, "no session");
    REFUSED(gpa_session_pass(session, 0, NULL), GPA_STATUS_INVALID_ARGUMENT, "pass is null");
    REFUSED(gpa_session_pass(session, 1, &pass), GPA_STATUS_NOT_FOUND, "no pass 1");
    GpaList list;
    GpaListDesc no_buffer = {.size = sizeof no_buffer};
    REFUSED(gpa_list_begin(pass, NULL, &list), GPA_STATUS_INVALID_ARGUMENT, "desc is null");
    REFUSED(gpa_list_begin(pass, &no_buffer, &list), GPA_STATUS_INVALID_ARGUMENT, "command_buffer");
    CHECK(gpa_session_destroy(session));
    REFUSED(gpa_session_destroy(session), GPA_STATUS_INVALID_HANDLE, "destroyed");
}

static void structures_of_other_versions(const Engine *engine) {
    uint32_t passes;
    struct { GpaRequest known; uint64_t added; } later = {.known.counters = "GPUTime"};
    const GpaRequest *request = &later.known;
    REFUSED(gpa_context_pass_count(engine->context, request, &passes), GPA_STATUS_INVALID_ARGUMENT,
            "size is 0");
    later.known.size = 0xCCCCCCCC;
    REFUSED(gpa_context_pass_count(engine->context, request, &passes), GPA_STATUS_INVALID_ARGUMENT,
            "set it to");
    later.known.size = sizeof later;
    CHECK(gpa_context_pass_count(engine->context, request, &passes));
    assert(passes == 1);
    later.added = 1;
    REFUSED(gpa_context_pass_count(engine->context, request, &passes), GPA_STATUS_UNSUPPORTED,
            "this version");
}

static void bad_requests(const Engine *engine) {
    GpaSession session;
    GpaContext bare;
    REFUSED(gpa_session_create(engine->context, REQUEST(.counters = "GPUTim"), &session),
            GPA_STATUS_INVALID_REQUEST, "GPUTim");
    REFUSED(gpa_session_create(engine->context, REQUEST(.counters = NULL), &session),
            GPA_STATUS_INVALID_REQUEST, "no counter");
    CHECK(gpa_context_create(&engine->adapter, engine->device, 0, &bare));
    REFUSED(gpa_session_create(bare, REQUEST(.counters = "IAVertices"), &session),
            GPA_STATUS_FEATURE_NOT_ENABLED, "gpa_create_device");
    CHECK(gpa_session_create(bare, REQUEST(.counters = "GPUTime"), &session));
    CHECK(gpa_context_destroy(bare));
    REFUSED(gpa_session_end(session), GPA_STATUS_INVALID_HANDLE, "destroyed");
}

static void calls_out_of_order(const Engine *engine) {
    GpaSession session;
    GpaSubmission submission;
    GpaResults results;
    GpaPass pass = only_pass(engine, REQUEST(.counters = "CSInvocations"), &session);
    Recorder discarded = begin(engine, pass, 0);
    dispatch(discarded, 1, "blur", 99);
    CHECK(gpa_list_discard(discarded.list));

    Recorder recorder = begin(engine, pass, 0);
    GpaList list = recorder.list;
    dispatch(recorder, 1, "blur", 3);
    REFUSED(gpa_sample_begin(list, SAMPLE(.id = 1)), GPA_STATUS_DUPLICATE_SAMPLE, "sample 1");
    REFUSED(gpa_sample_begin(list, SAMPLE(.kind = 99)), GPA_STATUS_INVALID_ARGUMENT, "kind 99");
    REFUSED(gpa_sample_begin(list, SAMPLE(.flags = 64)), GPA_STATUS_INVALID_ARGUMENT, "0x40");
    REFUSED(gpa_sample_begin(list, SAMPLE(.label = "\xFF")), GPA_STATUS_INVALID_ARGUMENT, "UTF-8");
    REFUSED(gpa_sample_end(list), GPA_STATUS_WRONG_STATE, "no open sample");
    REFUSED(gpa_edge_finish(list), GPA_STATUS_WRONG_STATE, "gpa_edge");
    REFUSED(gpa_edge_next_subpass(list, 0, 0), GPA_STATUS_WRONG_STATE, "not in a render pass");
    REFUSED(gpa_submission_create(pass, 1, &list, &submission), GPA_STATUS_WRONG_STATE,
            "gpa_list_end");
    REFUSED(gpa_session_end(session), GPA_STATUS_INCOMPLETE, "still recording");
    REFUSED(gpa_session_results(session, 0, &results), GPA_STATUS_WRONG_STATE, "gpa_session_end");
    submit(engine, pass, recorder);
    REFUSED(gpa_sample_end(list), GPA_STATUS_INVALID_HANDLE, "destroyed");

    Recorder cancelled = begin(engine, pass, 0);
    dispatch(cancelled, 2, "never", 1);
    end(cancelled);
    REFUSED(gpa_sample_end(cancelled.list), GPA_STATUS_WRONG_STATE, "has ended");
    CHECK(gpa_session_end(session));
    REFUSED(gpa_session_results(session, 1000, &results), GPA_STATUS_NOT_READY, "not submitted");
    CHECK(gpa_submission_create(pass, 1, &cancelled.list, &submission));
    CHECK(gpa_submission_cancel(submission));
    REFUSED(gpa_submission_cancel(submission), GPA_STATUS_INVALID_HANDLE, "destroyed");

    CHECK(gpa_session_partial_results(session, LIMIT, &results));
    assert(groups_of(results, 1) == 3 && value_of(results, 2, "CSInvocations").missing);
    REFUSED(gpa_results_save(results, "no/such/folder.json"), GPA_STATUS_IO, "no/such/folder.json");
    CHECK(gpa_results_destroy(results));
}

static void messages_name_the_flags_and_calls_of_c(const Engine *engine) {
    GpaSession session;
    GpaPass pass = only_pass(engine, REQUEST(.counters = "GPUTime"), &session);
    Recorder primary = begin(engine, pass, 0), other = begin(engine, pass, 0);
    Recorder secondary = begin(engine, pass, GPA_LIST_SECONDARY);
    end(other);
    end(secondary);
    dispatch(primary, 1, "before", 1);
    GpaRenderPass resumed = {.size = sizeof resumed, .flags = GPA_RENDER_PASS_RESUMING};
    REFUSED(gpa_edge_begin_render_pass(primary.list, &resumed), GPA_STATUS_WRONG_STATE,
            "GPA_LIST_RESUMING");
    GpaExecution execution = {.size = sizeof execution, .list = other.list};
    REFUSED(gpa_edge_execute(primary.list, 1, &execution), GPA_STATUS_WRONG_STATE,
            "GPA_LIST_SECONDARY");
    execution.list = secondary.list;
    CHECK(gpa_edge_execute(primary.list, 1, &execution));
    REFUSED(gpa_edge_execute(primary.list, 1, &execution), GPA_STATUS_WRONG_STATE, "gpa_edge_finish");
    CHECK(gpa_edge_finish(primary.list));
    REFUSED(gpa_edge_execute(primary.list, 1, &execution), GPA_STATUS_WRONG_STATE,
            "GPA_LIST_REPEATED");
}

int main(void) {
    assert(sizeof(GpaStatus) == 4);
    assert(!strcmp(gpa_last_error(), ""));
    Engine engine = engine_create();
    handles_and_pointers_are_checked(&engine);
    structures_of_other_versions(&engine);
    bad_requests(&engine);
    calls_out_of_order(&engine);
    messages_name_the_flags_and_calls_of_c(&engine);
    engine_destroy(&engine);
    return 0;
}
