// Counters, continued samples, secondary copies and results, with exact counts.
#include "support.h"

static void counters_are_listed(const Engine *engine) {
    GpaContextInfo device = {.size = sizeof device};
    GpaCounterInfo counter = {.size = sizeof counter};
    uint32_t index, passes, features;
    CHECK(gpa_supported_features(&engine->adapter, &features));
    assert(features & GPA_FEATURE_PIPELINE_STATISTICS);
    CHECK(gpa_context_info(engine->context, &device));
    CHECK(gpa_context_find_counter(engine->context, "gputime", &index));
    CHECK(gpa_context_counter(engine->context, index, &counter));
    assert(strlen(device.name) > 0 && index < device.counter_count);
    assert(!strcmp(counter.name, "GPUTime") && !strcmp(counter.unit, "ns") && !counter.unavailable);
    assert(counter.value_type == GPA_TYPE_U64 && counter.accuracy == GPA_ACCURACY_VARIES);
    GpaRequest *request =
        REQUEST(.counters = "Timing,IA*", .excluded = "Execution*", .repeats = 3, .warm_ups = 1);
    CHECK(gpa_context_pass_count(engine->context, request, &passes));
    assert(passes == 2 * 4);
}

static void a_sample_continues_over_three_lists(const Engine *engine) {
    const char *formulas[] = {"Groups = CSInvocations / 64"};
    GpaSession session;
    GpaPass pass = only_pass(
        engine, REQUEST(.counters = "CSInvocations", .formulas = formulas, .formula_count = 1),
        &session);
    GpaList lists[3];
    for (uint32_t part = 0; part < 3; part++) {
        Recorder recorder = begin(engine, pass, 0);
        if (part == 0) CHECK(gpa_sample_begin(recorder.list, SAMPLE(.id = 7, .label = "frame")));
        else CHECK(gpa_sample_continue(recorder.list, 7));
        dispatch(recorder, part, "part", 1 << part);
        if (part == 2) CHECK(gpa_sample_end(recorder.list));
        end(recorder);
        lists[part] = recorder.list;
    }

    assert(submit_by_hand(engine, pass, 3, lists) == -1);

    GpaResults results = finish(session);
    GpaRow row = {.size = sizeof row};
    struct { uint64_t invocations; double groups; } flat;
    CHECK(gpa_results_row(results, 3, &row));
    assert(row.id == 2 && row.parent == 0 && row.kind == GPA_KIND_DISPATCH);
    CHECK(gpa_results_flat_row(results, 0, sizeof flat, &flat));
    assert(flat.invocations == 7 * ENGINE_GROUP_SIZE && flat.groups == 7.0);
    REFUSED(gpa_results_flat_row(results, 0, 8, &flat), GPA_STATUS_INVALID_ARGUMENT, "16 bytes");
    GpaPassInfo state = {.size = sizeof state};
    CHECK(gpa_pass_info(pass, &state));
    assert(state.flags == (GPA_PASS_COMPLETE | GPA_PASS_READY) && state.sample_count == 4);
    CHECK(gpa_results_destroy(results));
}

static void secondary_samples_are_copied_in_recording_order(const Engine *engine) {
    GpaSession session;
    GpaPass pass = only_pass(engine, REQUEST(.counters = "CSInvocations"), &session);
    Recorder secondary = begin(engine, pass, GPA_LIST_SECONDARY | GPA_LIST_REPEATED);
    CHECK(gpa_sample_begin(secondary.list, SAMPLE(.id = 1)));
    vkCmdDispatch(secondary.commands, 1, 1, 1);
    CHECK(gpa_sample_next(secondary.list, SAMPLE(.id = 2)));
    vkCmdDispatch(secondary.commands, 2, 1, 1);
    CHECK(gpa_sample_end(secondary.list));
    end(secondary);

    Recorder primary = begin(engine, pass, 0);
    CHECK(gpa_sample_begin(primary.list, SAMPLE(.id = 0, .flags = GPA_SAMPLE_CONTAINER)));
    const uint32_t copies[2][2] = {{11, 12}, {22, 21}};
    for (int copy = 0; copy < 2; copy++) {
        GpaExecution execution = {
            .size = sizeof execution, .list = secondary.list, .ids = copies[copy], .id_count = 2};
        CHECK(gpa_edge_execute(primary.list, 1, &execution));
        vkCmdExecuteCommands(primary.commands, 1, &secondary.commands);
        CHECK(gpa_edge_finish(primary.list));
    }
    CHECK(gpa_sample_end(primary.list));
    submit(engine, pass, primary);

    GpaResults results = finish(session);
    assert(groups_of(results, 11) == 1 && groups_of(results, 12) == 2);
    assert(groups_of(results, 22) == 1 && groups_of(results, 21) == 2);
    assert(groups_of(results, 0) == 6);
    CHECK(gpa_results_destroy(results));
}

static void a_counter_that_is_turned_off_is_missing(const Engine *engine) {
    GpaSession session;
    GpaPass pass = only_pass(engine, REQUEST(.counters = "CSInvocations,IAVertices"), &session);
    GpaRawCounter raw = {.size = sizeof raw};
    CHECK(gpa_pass_set_enabled(pass, "IAVertices", 0));
    CHECK(gpa_pass_raw_counter(pass, 1, &raw));
    assert(!strcmp(raw.name, "IAVertices") && raw.skipped);
    // The session serves frame after frame.
    for (uint32_t frame = 1; frame <= 2; frame++) {
        Recorder recorder = begin(engine, pass, 0);
        dispatch(recorder, 5, "blur", frame);
        submit(engine, pass, recorder);
        GpaResults results = finish(session);
        GpaValue value = value_of(results, 5, "IAVertices");
        assert(groups_of(results, 5) == frame && value.missing && isnan(value.real));
        CHECK(gpa_results_destroy(results));
        CHECK(gpa_session_restart(session));
        CHECK(gpa_session_pass(session, 0, &pass));
    }
}

// The context destroys the sessions, passes and lists that these leave, or the layer would complain.
int main(void) {
    Engine engine = engine_create();
    counters_are_listed(&engine);
    a_sample_continues_over_three_lists(&engine);
    secondary_samples_are_copied_in_recording_order(&engine);
    a_counter_that_is_turned_off_is_missing(&engine);
    engine_destroy(&engine);
    return 0;
}
