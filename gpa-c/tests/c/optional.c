// The calls for features that a device may lack: inherited queries and mesh shaders.
#include "support.h"

static VkCommandBufferInheritanceInfo inheritance_with(const Engine *engine, uint32_t features) {
    GpaContext context;
    VkCommandBufferInheritanceInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO,
                                           .subpass = 5};
    // Nothing is recorded with it, so the device need not have them.
    CHECK(gpa_context_create_with_sampler(&engine->adapter, engine->device, features, &context));
    REFUSED(gpa_context_inheritance(context, NULL), GPA_STATUS_INVALID_ARGUMENT, "info is null");
    CHECK(gpa_context_inheritance(context, &info));
    CHECK(gpa_context_destroy(context));
    assert(info.subpass == 5);
    return info;
}

static void inheritance_follows_the_features(const Engine *engine) {
    uint32_t counts = GPA_FEATURE_PIPELINE_STATISTICS | GPA_FEATURE_PRECISE_OCCLUSION;
    VkCommandBufferInheritanceInfo info = inheritance_with(engine, counts);
    assert(!info.occlusionQueryEnable && !info.pipelineStatistics && !info.queryFlags);
    info = inheritance_with(engine, counts | GPA_FEATURE_INHERITED_QUERIES);
    assert(info.occlusionQueryEnable && info.queryFlags == VK_QUERY_CONTROL_PRECISE_BIT);
    assert(info.pipelineStatistics & VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT);
}

static void a_secondary_without_a_list_is_counted_only_if_it_inherits(const Engine *engine) {
    uint32_t features;
    CHECK(gpa_supported_features(&engine->adapter, &features));
    VkCommandBufferInheritanceInfo inherited = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    CHECK(gpa_context_inheritance(engine->context, &inherited));
    VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = engine->pool,
                                       .level = VK_COMMAND_BUFFER_LEVEL_SECONDARY,
                                       .commandBufferCount = 1};
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                                     .pInheritanceInfo = &inherited};
    VkCommandBuffer secondary;
    assert(!vkAllocateCommandBuffers(engine->device, &one, &secondary) && !vkBeginCommandBuffer(secondary, &info));
    vkCmdBindPipeline(secondary, VK_PIPELINE_BIND_POINT_COMPUTE, engine->compute);
    vkCmdDispatch(secondary, 6, 1, 1);
    assert(!vkEndCommandBuffer(secondary));

    GpaSession session;
    GpaPass pass = only_pass(engine, REQUEST(.counters = "CSInvocations"), &session);
    Recorder primary = begin(engine, pass, 0);
    for (uint32_t flag = GPA_EXECUTION_UNSAMPLED; flag <= GPA_EXECUTION_INHERITING; flag++) {
        CHECK(gpa_sample_begin(primary.list, SAMPLE(.id = flag)));
        CHECK(gpa_edge_execute(primary.list, 1, &(GpaExecution){.size = sizeof(GpaExecution), .flags = flag}));
        vkCmdExecuteCommands(primary.commands, 1, &secondary);
        CHECK(gpa_edge_finish(primary.list));
        CHECK(gpa_sample_end(primary.list));
    }
    submit(engine, pass, primary);
    GpaResults results = finish(session);
    assert(value_of(results, GPA_EXECUTION_UNSAMPLED, "CSInvocations").missing);
    if (features & GPA_FEATURE_INHERITED_QUERIES) assert(groups_of(results, GPA_EXECUTION_INHERITING) == 6);
    else assert(value_of(results, GPA_EXECUTION_INHERITING, "CSInvocations").missing);
}

static void clipping_is_not_counted_among_mesh_draws(const Engine *engine) {
    GpaSession session;
    GpaPass pass = only_pass(engine, REQUEST(.counters = "CSInvocations, CInvocations"), &session);
    Recorder recorder = begin(engine, pass, 0);
    CHECK(gpa_list_set_mesh_draws(recorder.list, 1));
    dispatch(recorder, 1, "among meshes", 2);
    CHECK(gpa_list_set_mesh_draws(recorder.list, 0));
    dispatch(recorder, 2, "among vertices", 3);
    submit(engine, pass, recorder);
    GpaResults results = finish(session);
    assert(groups_of(results, 1) == 2 && value_of(results, 1, "CInvocations").missing);
    assert(groups_of(results, 2) == 3 && !value_of(results, 2, "CInvocations").missing);
}

int main(void) {
    Engine engine = engine_create();
    inheritance_follows_the_features(&engine);
    a_secondary_without_a_list_is_counted_only_if_it_inherits(&engine);
    clipping_is_not_counted_among_mesh_draws(&engine);
    engine_destroy(&engine);
    return 0;
}
