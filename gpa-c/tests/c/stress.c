// Failing Vulkan calls, many sessions and many threads.
#define _POSIX_C_SOURCE 200809L
#include <malloc.h>
#include <pthread.h>
#include <time.h>

#include "support.h"

// The call that takes this from 1 fails.
static int fail_in;

#define FAILING(name, parameters, arguments) \
    static VkResult failing_##name parameters { return fail_in-- == 1 ? VK_ERROR_OUT_OF_DEVICE_MEMORY : name arguments; }
FAILING(vkCreateQueryPool, (VkDevice device, const VkQueryPoolCreateInfo *info, const VkAllocationCallbacks *with, VkQueryPool *to),
        (device, info, with, to))
FAILING(vkCreateFence, (VkDevice device, const VkFenceCreateInfo *info, const VkAllocationCallbacks *with, VkFence *to),
        (device, info, with, to))
FAILING(vkQueueSubmit, (VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence), (queue, count, batches, fence))

static PFN_vkVoidFunction device_function(VkDevice device, const char *name) {
    if (!strcmp(name, "vkCreateQueryPool")) return (PFN_vkVoidFunction)failing_vkCreateQueryPool;
    if (!strcmp(name, "vkCreateFence")) return (PFN_vkVoidFunction)failing_vkCreateFence;
    if (!strcmp(name, "vkQueueSubmit")) return (PFN_vkVoidFunction)failing_vkQueueSubmit;
    return vkGetDeviceProcAddr(device, name);
}

static PFN_vkVoidFunction instance_function(VkInstance instance, const char *name) {
    return strcmp(name, "vkGetDeviceProcAddr") ? vkGetInstanceProcAddr(instance, name) : (PFN_vkVoidFunction)device_function;
}

// Runs a session and destroys its handles. Returns the first status that is not OK.
static GpaStatus run_session(const Engine *engine, uint32_t groups) {
    GpaSession session;
    GpaSubmission submission;
    GpaPass pass = only_pass(engine, REQUEST(.counters = "CSInvocations"), &session);
    Recorder recorder = begin(engine, pass, 0);
    GpaStatus status = gpa_sample_begin(recorder.list, SAMPLE(.id = 1));
    vkCmdDispatch(recorder.commands, groups, 1, 1);
    if (!status) status = gpa_sample_end(recorder.list);
    if (!status) status = gpa_list_end(recorder.list);
    assert(vkEndCommandBuffer(recorder.commands) == VK_SUCCESS);
    if (!status) status = gpa_submission_create(pass, 1, &recorder.list, &submission);
    if (!status) status = gpa_submission_submit(submission, engine->queue, VK_NULL_HANDLE);
    if (!status) {
        GpaResults results = finish(session);
        assert(groups_of(results, 1) == groups);
        CHECK(gpa_results_destroy(results));
    }
    CHECK(gpa_list_destroy(recorder.list));
    CHECK(gpa_pass_destroy(pass));
    CHECK(gpa_session_destroy(session));
    assert(vkQueueWaitIdle(engine->queue) == VK_SUCCESS);
    vkFreeCommandBuffers(engine->device, engine->pool, 1, &recorder.commands);
    return status;
}

static void each_failure_has_a_status_and_the_next_session_works(Engine engine) {
    engine.adapter.get_instance_proc_addr = instance_function;
    int failures = 0;
    for (int failed = 1; failed; failures += failed) {
        CHECK(gpa_context_create(&engine.adapter, engine.device, GPA_FEATURE_PIPELINE_STATISTICS, &engine.context));
        fail_in = failures + 1;
        GpaStatus status = run_session(&engine, 2);
        failed = fail_in <= 0, fail_in = 0;
        assert(status == (failed ? GPA_STATUS_DRIVER : GPA_STATUS_OK));
        CHECK(run_session(&engine, 3));
        CHECK(gpa_context_destroy(engine.context));
    }
    assert(failures >= 3);
}

static void thousands_of_sessions_leave_the_heap_as_it_was(const Engine *engine) {
    size_t before = 0;
    for (uint32_t session = 0; session < 2200; session++) {
        if (session == 200) before = mallinfo2().uordblks;
        CHECK(run_session(engine, 1 + session % 3));
    }
    // Less than one small block for each session.
    assert(mallinfo2().uordblks < before + 2000 * 32);
}

typedef struct Job {
    Engine engine;
    GpaSession session;
    uint32_t id;
    GpaList list;
    GpaResults results;
} Job;

static void *record(void *argument) {
    Job *job = argument;
    GpaPass pass;
    CHECK(gpa_session_pass(job->session, 0, &pass));
    Recorder recorder = begin(&job->engine, pass, 0);
    assert(!strcmp(gpa_last_error(), ""));
    dispatch(recorder, job->id, "job", job->id);
    end(recorder);
    job->list = recorder.list;
    CHECK(gpa_pass_destroy(pass));
    return NULL;
}

static void *await_results(void *argument) {
    Job *job = argument;
    CHECK(gpa_session_results(job->session, LIMIT / 4, &job->results));
    return NULL;
}

static void threads_record_at_once_and_one_that_waits_holds_up_no_other(const Engine *engine) {
    enum { THREADS = 64 };
    Job jobs[THREADS];
    pthread_t threads[THREADS];
    GpaList lists[THREADS];
    GpaSession session;
    GpaResults early;
    GpaPass pass = only_pass(engine, REQUEST(.counters = "CSInvocations"), &session);
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = engine->family};
    for (uint32_t at = 0; at < THREADS; at++) {
        jobs[at] = (Job){.engine = *engine, .session = session, .id = at + 1};
        assert(vkCreateCommandPool(engine->device, &pool, NULL, &jobs[at].engine.pool) == VK_SUCCESS);
        assert(!pthread_create(&threads[at], NULL, record, &jobs[at]));
    }
    for (uint32_t at = 0; at < THREADS; at++) pthread_join(threads[at], NULL), lists[at] = jobs[at].list;

    GpaSubmission submission;
    CHECK(gpa_session_end(session));
    CHECK(gpa_submission_create(pass, THREADS, lists, &submission));
    assert(!pthread_create(&threads[0], NULL, await_results, &jobs[0]));
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    REFUSED(gpa_session_results(session, 0, &early), GPA_STATUS_NOT_READY, "not submitted");
    CHECK(gpa_submission_submit(submission, engine->queue, VK_NULL_HANDLE));
    pthread_join(threads[0], NULL);
    assert(vkQueueWaitIdle(engine->queue) == VK_SUCCESS);
    for (uint32_t at = 0; at < THREADS; at++) {
        assert(groups_of(jobs[0].results, at + 1) == at + 1);
        vkDestroyCommandPool(engine->device, jobs[at].engine.pool, NULL);
    }
}

int main(void) {
    Engine engine = engine_create();
    each_failure_has_a_status_and_the_next_session_works(engine);
    thousands_of_sessions_leave_the_heap_as_it_was(&engine);
    threads_record_at_once_and_one_that_waits_holds_up_no_other(&engine);
    engine_destroy(&engine);
    return 0;
}
