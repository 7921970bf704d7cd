// gpa: what each draw or dispatch cost the GPU.
//
// - A call returns GPA_STATUS_OK, or a status that gpa_last_error() explains.
// - Set a structure's `size` to its sizeof and zero the rest: 0 is each field's default.
// - Destroy each handle that you get. A null or destroyed one is an error, never a crash.
// - Any thread may make any call. Calls on one list record into its command buffer, so Vulkan's
//   rules for the command pool hold.
// - Strings are UTF-8. The library copies those that it is given.
// - GPUPerfAPI's headers have a GpaStatus and a GpaCounterInfo too. To use both in one file, define
//   GPA_DISTINCT_NAMES before this header: ours are then GpaCStatus and GpaCCounterInfo.

#ifndef GPA_H
#define GPA_H

// Made by cbindgen. To renew it: GPA_UPDATE_HEADER=1 cargo test -p gpa-c header

#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

#ifdef GPA_DISTINCT_NAMES
#define GpaStatus GpaCStatus
#define GpaCounterInfo GpaCCounterInfo
#endif

// Its numbers are uint64_t.
#define GPA_TYPE_U64 0

// Its numbers are double.
#define GPA_TYPE_F64 1

// The same on every run and driver.
#define GPA_ACCURACY_EXACT 0

// The same on every run of one driver.
#define GPA_ACCURACY_DRIVER_DEPENDENT 1

// Differs from run to run.
#define GPA_ACCURACY_VARIES 2

// `pipelineStatisticsQuery`, for vertices, primitives and invocations.
#define GPA_FEATURE_PIPELINE_STATISTICS 1

// `occlusionQueryPrecise`, for SamplesPassed.
#define GPA_FEATURE_PRECISE_OCCLUSION 2

// `inheritedQueries`, to count secondary command buffers that hold no samples.
#define GPA_FEATURE_INHERITED_QUERIES 4

// `hostQueryReset`, which saves a command buffer per submission.
#define GPA_FEATURE_HOST_QUERY_RESET 8

// `meshShader`, which only the engine enables.
#define GPA_FEATURE_MESH_SHADER 16

// `meshShaderQueries`, for TSInvocations and MSInvocations.
#define GPA_FEATURE_MESH_SHADER_QUERIES 32

// `performanceCounterQueryPools`, for hardware counters.
#define GPA_FEATURE_PERFORMANCE_QUERY 64

// `performanceCounterMultipleQueryPools`, for any number of samples with hardware counters.
#define GPA_FEATURE_MULTIPLE_PERFORMANCE_POOLS 128

// `VK_EXT_calibrated_timestamps`, to place samples on the CPU's clock.
#define GPA_FEATURE_CALIBRATED_TIMESTAMPS 256

// `perfCounters` and `clockModes` of `VK_AMD_gpa_interface`, for a Radeon's hardware counters.
#define GPA_FEATURE_AMD_GPA_INTERFACE 512

// The subpass's commands are recorded in the list itself.
#define GPA_CONTENTS_INLINE 0

// They are in secondary command buffers.
#define GPA_CONTENTS_SECONDARIES 1

// They are in secondary command buffers that have no lists, and inherit the pass's queries.
#define GPA_CONTENTS_INHERITING_SECONDARIES 2

// Its end suspends it.
#define GPA_RENDER_PASS_SUSPENDING 1

// Its beginning resumes it.
#define GPA_RENDER_PASS_RESUMING 2

// One query counts it from outside, with its clears and stores. Samples inside get only times.
#define GPA_RENDER_PASS_WHOLE 4

// A later subpass may execute secondary command buffers.
#define GPA_RENDER_PASS_LATER_SECONDARIES 8

// Its draws differ in their samples per pixel, or those are not known. Its Overdraw is missing.
#define GPA_RENDER_PASS_UNKNOWN_SAMPLES 16

// The command buffer has no list. The open samples get their times, but their counts are missing.
#define GPA_EXECUTION_UNSAMPLED 1

// The command buffer has no list, and began with gpa_context_inheritance.
#define GPA_EXECUTION_INHERITING 2

// A primary list executes it.
#define GPA_LIST_SECONDARY 1

// A primary list executes it inside a render pass. This implies GPA_LIST_SECONDARY.
#define GPA_LIST_IN_RENDER_PASS 2

// It is secondary, and may be executed several times.
#define GPA_LIST_REPEATED 4

// It starts by resuming a render pass.
#define GPA_LIST_RESUMING 8

// It may be kept, and submitted or executed in any later pass of its context, on one queue. Its
// samples have values in the passes that it fits (gpa_list_fits), and are missing in others.
#define GPA_LIST_REUSABLE 16

// The engine records its commands whatever the calls on the list return. After a failure the list
// opens no more queries, and its open and later samples are missing.
#define GPA_LIST_LENIENT 32

// Vertices, through input assembly; or any dispatch that is recorded as such.
#define GPA_GEOMETRY_VERTICES 0

// Mesh shaders, around which Vulkan forbids some queries.
#define GPA_GEOMETRY_MESHES 1

// Dispatches that the device generates. A driver may not count them, so a CSInvocations of 0 is missing.
#define GPA_GEOMETRY_GENERATED_DISPATCHES 2

// Conditional dispatches, on a driver that counts those that it discards. CSInvocations is missing.
#define GPA_GEOMETRY_CONDITIONAL_DISPATCHES 3

// Timestamps.
#define GPA_SOURCE_TIMING 0

// Pipeline statistics and occlusion.
#define GPA_SOURCE_SOFTWARE 1

// The chip's performance counters.
#define GPA_SOURCE_HARDWARE 2

// It has lists, and all of its lists and samples have ended.
#define GPA_PASS_COMPLETE 1

// It is complete, and the GPU has finished it.
#define GPA_PASS_READY 2

// It is one of a group, whose passes must run identical work, in order.
#define GPA_PASS_IN_GROUP 4

// The parent of a sample that has none.
#define GPA_NO_PARENT 4294967295

// Any stretch of work.
#define GPA_KIND_REGION 0

// A draw call.
#define GPA_KIND_DRAW 1

// A dispatch, or a trace of rays.
#define GPA_KIND_DISPATCH 2

// A copy, clear, blit or resolve.
#define GPA_KIND_TRANSFER 3

// A render pass.
#define GPA_KIND_RENDER_PASS 4

// All of its work on this list lies in child samples, which halves the cost of counting.
#define GPA_SAMPLE_CONTAINER 1

// It holds every command of its list, which some hardware counters need.
#define GPA_SAMPLE_WHOLE_LIST 2

// The list chooses its id, from 2^31 up, and passes are matched by its label and its ancestors'.
#define GPA_SAMPLE_AUTOMATIC_ID 4

// Any lists may begin and end a part of it, in any order, under the same parent. Parts with the
// same id, or with GPA_SAMPLE_AUTOMATIC_ID the same label, add up to one row.
#define GPA_SAMPLE_SHARED 8

// The result of a call. Later versions may add more.
typedef enum GpaStatus {
    // It was done.
    GPA_STATUS_OK = 0,
    // The GPU has not finished, or a list was not submitted. Ask again.
    GPA_STATUS_NOT_READY = 1,
    // A handle is null, was destroyed, or is of another type.
    GPA_STATUS_INVALID_HANDLE = 2,
    // A pointer, size, index, number or string cannot be right.
    GPA_STATUS_INVALID_ARGUMENT = 3,
    // No counter, sample or warning has that name, id or index.
    GPA_STATUS_NOT_FOUND = 4,
    // The request names no counter or an unknown one, or has a bad formula.
    GPA_STATUS_INVALID_REQUEST = 5,
    // The pass has a sample with that id already.
    GPA_STATUS_DUPLICATE_SAMPLE = 6,
    // The call does not fit the state of the session, pass or list.
    GPA_STATUS_WRONG_STATE = 7,
    // A list or sample has not ended, or a pass was not recorded.
    GPA_STATUS_INCOMPLETE = 8,
    // The passes do not hold the same sample ids.
    GPA_STATUS_SAMPLES_DIFFER = 9,
    // The device was created without a feature that a counter needs.
    GPA_STATUS_FEATURE_NOT_ENABLED = 10,
    // Something else holds the device's hardware counters.
    GPA_STATUS_BUSY = 11,
    // The device, its driver or this version of the library cannot do that.
    GPA_STATUS_UNSUPPORTED = 12,
    // A Vulkan call failed.
    GPA_STATUS_DRIVER = 13,
    // The device was lost.
    GPA_STATUS_DEVICE_LOST = 14,
    // A file could not be written.
    GPA_STATUS_IO = 15,
    // The library has a bug.
    GPA_STATUS_INTERNAL = 16,
    // Never returned. It makes the type 32 bits wide, with room for later values, in any compiler.
    GPA_STATUS_MAX_ENUM = 2147483647,
} GpaStatus;

// The engine's physical device, and the way to its Vulkan functions.
typedef struct GpaAdapter {
    // sizeof(GpaAdapter).
    size_t size;
    // The library calls Vulkan only through this.
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    // An instance of Vulkan 1.1 or later.
    VkInstance instance;
    // One of the instance's.
    VkPhysicalDevice physical_device;
} GpaAdapter;

// A device that can be profiled.
typedef struct GpaContext {
    // 0 for none.
    uint64_t id;
} GpaContext;

// A device. The strings last as long as the context.
typedef struct GpaContextInfo {
    // sizeof(GpaContextInfo).
    size_t size;
    // How many counters it lists.
    uint32_t counter_count;
    // The device's name.
    const char *name;
    // The driver's name and version.
    const char *driver;
    // Why time per draw should not be trusted on it, or NULL.
    const char *timing_warning;
} GpaContextInfo;

// A counter. The strings last as long as the context or results that gave them.
typedef struct GpaCounterInfo {
    // sizeof(GpaCounterInfo).
    size_t size;
    // A GPA_TYPE.
    uint32_t value_type;
    // A GPA_ACCURACY.
    uint32_t accuracy;
    // 1 if its sum over several samples means something, else 0.
    uint32_t additive;
    // Requests match it in any letter case.
    const char *name;
    // Its group, or "".
    const char *group;
    // Such as "ns" or "percent".
    const char *unit;
    // What it counts.
    const char *description;
    // Why the device cannot measure it, or NULL. In results, each value says that instead.
    const char *unavailable;
} GpaCounterInfo;

// The samples of one command buffer in one pass.
typedef struct GpaList {
    // 0 for none.
    uint64_t id;
} GpaList;

// A render pass that is about to begin.
typedef struct GpaRenderPass {
    // sizeof(GpaRenderPass).
    size_t size;
    // The render area's width, which Overdraw divides by.
    uint32_t width;
    // Its height.
    uint32_t height;
    // The samples per pixel. 0 stands for 1.
    uint32_t samples;
    // The layers that it renders without multiview. 0 stands for 1.
    uint32_t layers;
    // The multiview mask of its first subpass.
    uint32_t view_mask;
    // The GPA_CONTENTS of its first subpass.
    uint32_t contents;
    // GPA_RENDER_PASS flags.
    uint32_t flags;
    // Must be 0.
    uint32_t reserved;
} GpaRenderPass;

// One secondary command buffer that a primary list executes.
typedef struct GpaExecution {
    // sizeof(GpaExecution).
    size_t size;
    // Its list, which has ended. It is ignored if a flag is set.
    struct GpaList list;
    // GPA_EXECUTION flags.
    uint32_t flags;
    // The length of `ids`.
    uint32_t id_count;
    // New ids to copy its samples to, in recording order. With NULL they keep their own.
    const uint32_t *ids;
} GpaExecution;

// The counters to measure, and how.
typedef struct GpaRequest {
    // sizeof(GpaRequest).
    size_t size;
    // How often a session measures each pass, to keep the median. 0 stands for 1.
    uint32_t repeats;
    // How often a session runs each pass before that.
    uint32_t warm_ups;
    // How many samples a pass holds, for devices that must know beforehand.
    uint32_t sample_count;
    // The length of `formulas`.
    uint32_t formula_count;
    // Names, groups, * patterns or "all", separated by commas.
    const char *counters;
    // Counters to leave out of those, given in the same way.
    const char *excluded;
    // More counters, each like "PixelsPerPrimitive = SamplesPassed / IAPrimitives".
    const char *const *formulas;
} GpaRequest;

// A frame profiler, for work that cannot be replayed.
typedef struct GpaFrames {
    // 0 for none.
    uint64_t id;
} GpaFrames;

// One replay of the work, or one frame of the frame profiler.
typedef struct GpaPass {
    // 0 for none.
    uint64_t id;
} GpaPass;

// A table with a row per sample and a column per counter. It may outlive its context.
typedef struct GpaResults {
    // 0 for none.
    uint64_t id;
} GpaResults;

// One counter of one sample over many frames. The strings last until the next gpa_frames_begin.
typedef struct GpaFrameSample {
    // sizeof(GpaFrameSample).
    size_t size;
    // How many samples enclose it.
    uint32_t depth;
    // A GPA_KIND.
    uint32_t kind;
    // How many numbers the window holds.
    uint64_t count;
    // How many frames have begun since the one that gave `latest`; 0 if none has measured it.
    uint64_t age;
    // The value from the latest frame that measured it; NaN if it is missing.
    double latest;
    // The median of the window; NaN if that is empty.
    double median;
    // Its 95th percentile; NaN if it is empty.
    double p95;
    // Samples are matched across frames by their labels and those of their ancestors.
    const char *label;
    // Why `latest` is missing, or NULL.
    const char *missing;
    // The index of the earlier sample that encloses it, or GPA_NO_PARENT.
    uint32_t parent;
    // How many later samples have it as their parent.
    uint32_t child_count;
    // How many earlier siblings have the same label.
    uint32_t occurrence;
    // How many pairs `attributes` holds.
    uint32_t attribute_count;
    // A key, its value, the next key and so on.
    const char *const *attributes;
} GpaFrameSample;

// A list that is about to begin.
typedef struct GpaListDesc {
    // sizeof(GpaListDesc).
    size_t size;
    // That of the command buffer's pool.
    uint32_t queue_family;
    // GPA_LIST flags.
    uint32_t flags;
    // With GPA_LIST_IN_RENDER_PASS, the subpass's multiview mask.
    uint32_t view_mask;
    // It has begun, and is not protected.
    VkCommandBuffer command_buffer;
    // A name for errors to use, or NULL.
    const char *name;
} GpaListDesc;

// A pass.
typedef struct GpaPassInfo {
    // sizeof(GpaPassInfo).
    size_t size;
    // Its position in the plan.
    uint32_t index;
    // A GPA_SOURCE.
    uint32_t source;
    // GPA_PASS flags.
    uint32_t flags;
    // How many samples have begun.
    uint32_t sample_count;
    // How many raw counters it measures.
    uint32_t enabled_count;
    // How many it leaves out.
    uint32_t skipped_count;
    // How many frames the frame profiler had begun before it, or how often the session had restarted.
    uint64_t frame;
} GpaPassInfo;

// What a device measures for a counter. The strings last as long as the pass's handle.
typedef struct GpaRawCounter {
    // sizeof(GpaRawCounter).
    size_t size;
    // Its name.
    const char *name;
    // Why the pass leaves it out, or NULL.
    const char *skipped;
} GpaRawCounter;

// The size of a table.
typedef struct GpaResultsInfo {
    // sizeof(GpaResultsInfo).
    size_t size;
    // One per sample, in execution order.
    uint32_t row_count;
    // One per counter, in request order.
    uint32_t counter_count;
    // How many things a reader of these numbers should know.
    uint32_t warning_count;
    // How many times each pass was measured.
    uint32_t repeats;
} GpaResultsInfo;

// A sample.
typedef struct GpaRow {
    // sizeof(GpaRow).
    size_t size;
    // Its id.
    uint32_t id;
    // The index of the earlier row that encloses it, or GPA_NO_PARENT.
    uint32_t parent;
    // A GPA_KIND.
    uint32_t kind;
    // Its label, which lasts as long as the results.
    const char *label;
    // The frame of its pass, as in GpaPassInfo.
    uint32_t frame;
    // How many rows enclose it.
    uint32_t depth;
    // How many later rows have it as their parent.
    uint32_t child_count;
    // How many pairs `attributes` holds.
    uint32_t attribute_count;
    // A key, its value, the next key and so on. They last as long as the results.
    const char *const *attributes;
} GpaRow;

// A sample that is about to begin.
typedef struct GpaSampleDesc {
    // sizeof(GpaSampleDesc).
    size_t size;
    // Unique in its pass, and the same in every pass of a session.
    uint32_t id;
    // A GPA_KIND.
    uint32_t kind;
    // GPA_SAMPLE flags.
    uint32_t flags;
    // How many pairs `attributes` holds.
    uint32_t attribute_count;
    // Its label, or NULL.
    const char *label;
    // A key, its value, the next key and so on, which reports show beside the sample.
    const char *const *attributes;
} GpaSampleDesc;

// The passes that a request needs, for work that is replayed.
typedef struct GpaSession {
    // 0 for none.
    uint64_t id;
} GpaSession;

// Lists that are about to run.
typedef struct GpaSubmission {
    // 0 for none.
    uint64_t id;
} GpaSubmission;

// What an engine needs to call vkQueueSubmit itself.
typedef struct GpaSubmissionInfo {
    // sizeof(GpaSubmissionInfo).
    size_t size;
    // The counterPassIndex to chain in a VkPerformanceQuerySubmitInfoKHR, or -1 for none.
    int32_t counter_pass_index;
    // The length of `command_buffers`.
    uint32_t command_buffer_count;
    // The lists' and the library's own, for one batch. The array lasts as long as the handle.
    const VkCommandBuffer *command_buffers;
    // Only the library's own, for a batch that also holds command buffers without lists.
    const VkCommandBuffer *extra_command_buffers;
    // For each of those, how many of the lists run before it.
    const uint32_t *extra_positions;
    // The length of both arrays.
    uint32_t extra_count;
    // 1 if the first command buffer resets performance queries. It may go in a call of its own
    // just before the rest, which the validation layer wants.
    uint32_t separate_resets;
} GpaSubmissionInfo;

// What a counter gave for one sample.
typedef struct GpaValue {
    // sizeof(GpaValue).
    size_t size;
    // The number, if it is a count; 0 if it is not, or is missing.
    uint64_t count;
    // The number, of either type; NaN if it is missing.
    double real;
    // The counter's GPA_TYPE.
    uint32_t value_type;
    // Why there is no number, or NULL. It lasts as long as the results.
    const char *missing;
} GpaValue;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Wraps the engine's device, which must outlive the context. `features` are the GPA_FEATURE flags
// that the device was created with; times need none.
enum GpaStatus gpa_context_create(const struct GpaAdapter *adapter,
                                  VkDevice device,
                                  uint32_t features,
                                  struct GpaContext *context);

// As gpa_context_create, and on an NVIDIA GPU it loads CUDA and CUPTI for hardware counters. If
// that fails, the counters of the group Portable are unavailable, with the reason.
enum GpaStatus gpa_context_create_with_sampler(const struct GpaAdapter *adapter,
                                               VkDevice device,
                                               uint32_t features,
                                               struct GpaContext *context);

// Destroys the context and every handle that came from it, other than results. No other thread may
// be using them. It waits up to five seconds for the GPU, and leaks what is still in use then.
// Command buffers that counted hardware counters must have been reset or freed.
enum GpaStatus gpa_context_destroy(struct GpaContext context);

// Describes the device.
enum GpaStatus gpa_context_info(struct GpaContext context, struct GpaContextInfo *info);

// Waits for every submission of the context. GPA_STATUS_NOT_READY if the time runs out.
enum GpaStatus gpa_context_wait_idle(struct GpaContext context, uint64_t timeout_ns);

// Adds what a secondary command buffer needs to be executed with GPA_EXECUTION_INHERITING.
enum GpaStatus gpa_context_inheritance(struct GpaContext context,
                                       VkCommandBufferInheritanceInfo *info);

// Gives up the profiling lock, which the first session with hardware counters took. First destroy
// such sessions, their passes and lists, and reset or free their command buffers.
enum GpaStatus gpa_context_release_profiling_lock(struct GpaContext context);

// Describes one of the device's counters.
enum GpaStatus gpa_context_counter(struct GpaContext context,
                                   uint32_t index,
                                   struct GpaCounterInfo *info);

// The index of one of the device's counters, named in any letter case.
enum GpaStatus gpa_context_find_counter(struct GpaContext context,
                                        const char *name,
                                        uint32_t *index);

// The GPA_FEATURE flags that a device supports, for an engine that enables them itself.
enum GpaStatus gpa_supported_features(const struct GpaAdapter *adapter, uint32_t *features);

// vkCreateDevice, with every supported feature and extension that profiling uses added. `features`
// gets the GPA_FEATURE flags that are then on. The feature structures in the pNext chain of `info`
// are written to. The device is the caller's to destroy.
enum GpaStatus gpa_create_device(const struct GpaAdapter *adapter,
                                 const VkDeviceCreateInfo *info,
                                 const VkAllocationCallbacks *allocator,
                                 VkDevice *device,
                                 uint32_t *features);

// Call this right before vkCmdBeginRenderPass or vkCmdBeginRendering, and gpa_edge_finish after.
enum GpaStatus gpa_edge_begin_render_pass(struct GpaList list,
                                          const struct GpaRenderPass *render_pass);

// Call this right before vkCmdNextSubpass, and gpa_edge_finish after.
enum GpaStatus gpa_edge_next_subpass(struct GpaList list, uint32_t contents, uint32_t view_mask);

// Call this right before vkCmdEndRenderPass or vkCmdEndRendering, and gpa_edge_finish after.
enum GpaStatus gpa_edge_end_render_pass(struct GpaList list);

// Call this right before vkCmdExecuteCommands, and gpa_edge_finish after. The secondaries' samples
// become children of the innermost open sample.
enum GpaStatus gpa_edge_execute(struct GpaList list,
                                uint32_t count,
                                const struct GpaExecution *executions);

// Follows another gpa_edge call and the one command that it announced.
enum GpaStatus gpa_edge_finish(struct GpaList list);

// Starts a profiler that measures one pass of the request in each frame, and never waits.
enum GpaStatus gpa_frames_create(struct GpaContext context,
                                 const struct GpaRequest *request,
                                 struct GpaFrames *frames);

// Destroys a frame profiler, at any time.
enum GpaStatus gpa_frames_destroy(struct GpaFrames frames);

// Reads the frames that have finished, and gives the pass to record the next one with. A frame is
// read only after the handles of its pass and its lists, other than reusable ones, are destroyed.
enum GpaStatus gpa_frames_begin(struct GpaFrames frames, struct GpaPass *pass);

// Reads the frames that have finished, as gpa_frames_begin does.
enum GpaStatus gpa_frames_poll(struct GpaFrames frames);

// One of the frames that the last gpa_frames_begin or gpa_frames_poll read, oldest first, with the
// counters of its pass; gpa_results_save saves it. Past the last, GPA_STATUS_NOT_FOUND.
enum GpaStatus gpa_frames_results(struct GpaFrames frames,
                                  uint32_t index,
                                  struct GpaResults *results);

// Turns measuring off or on, from the next frame. Lists are still recorded and submitted.
enum GpaStatus gpa_frames_set_enabled(struct GpaFrames frames, uint32_t enabled);

// Sets how many values the median and percentile cover: 120 unless set.
enum GpaStatus gpa_frames_set_window(struct GpaFrames frames, uint32_t values);

// Measures other counters from the next frame, keeping the history of those that stay.
enum GpaStatus gpa_frames_set_counters(struct GpaFrames frames, const struct GpaRequest *request);

// Returns, once, the latest failure or misuse that made some of a frame's values missing.
enum GpaStatus gpa_frames_take_error(struct GpaFrames frames);

// One counter for the samples of the latest finished frame, parents before their children. `count`
// gets how many there are, and `samples` the first `capacity` of them. Set `samples->size`.
enum GpaStatus gpa_frames_read(struct GpaFrames frames,
                               const char *counter,
                               uint32_t capacity,
                               struct GpaFrameSample *samples,
                               uint32_t *count);

// Begins a list, right after vkBeginCommandBuffer. Tell it of every render-pass boundary and
// execution of secondaries (gpa_edge_*). The command buffer may run only through a submission of
// the list, or through gpa_edge_execute. No query of the engine's own may be open in a sample.
enum GpaStatus gpa_list_begin(struct GpaPass pass,
                              const struct GpaListDesc *desc,
                              struct GpaList *list);

// Ends a list, right before vkEndCommandBuffer. Open samples wait to be continued on another. Even
// if it returns an error in what was recorded, it has still ended and can be submitted.
enum GpaStatus gpa_list_end(struct GpaList list);

// Destroys the handle of a list that is in a submission, or that a primary list has executed.
enum GpaStatus gpa_list_destroy(struct GpaList list);

// Destroys a list whose commands will never run. Its samples are forgotten, and their ids are free
// again. If it was submitted or executed, that is an error, and only the handle is destroyed.
enum GpaStatus gpa_list_discard(struct GpaList list);

// Whether an ended list measures what a pass does: `fits` gets 1 or 0. A reusable list does if it
// and its secondaries were recorded for the same pass of the plan, in any frame or repeat.
enum GpaStatus gpa_list_fits(struct GpaList list, struct GpaPass pass, uint32_t *fits);

// Says what the work from here on is made of: a GPA_GEOMETRY.
enum GpaStatus gpa_list_set_geometry(struct GpaList list, uint32_t geometry);

// gpa_list_set_geometry with GPA_GEOMETRY_MESHES, or for 0 with GPA_GEOMETRY_VERTICES.
enum GpaStatus gpa_list_set_mesh_draws(struct GpaList list, uint32_t mesh_draws);

// Destroys the handle. The pass lives on in its session or frame profiler.
enum GpaStatus gpa_pass_destroy(struct GpaPass pass);

// Describes a pass, and how far it has come. This does not wait.
enum GpaStatus gpa_pass_info(struct GpaPass pass, struct GpaPassInfo *info);

// One of its raw counters: first the enabled ones, and then the skipped ones.
enum GpaStatus gpa_pass_raw_counter(struct GpaPass pass,
                                    uint32_t index,
                                    struct GpaRawCounter *counter);

// Turns a raw counter, or with NULL all of them, off or on again before the pass's first list.
enum GpaStatus gpa_pass_set_enabled(struct GpaPass pass, const char *raw_counter, uint32_t enabled);

// How many times a session would need the work recorded, repeats and warm-ups included.
enum GpaStatus gpa_context_pass_count(struct GpaContext context,
                                      const struct GpaRequest *request,
                                      uint32_t *count);

// Destroys results, and the strings that they gave.
enum GpaStatus gpa_results_destroy(struct GpaResults results);

// Tells the size of the table.
enum GpaStatus gpa_results_info(struct GpaResults results, struct GpaResultsInfo *info);

// Describes a row.
enum GpaStatus gpa_results_row(struct GpaResults results, uint32_t index, struct GpaRow *row);

// Describes a column.
enum GpaStatus gpa_results_counter(struct GpaResults results,
                                   uint32_t index,
                                   struct GpaCounterInfo *info);

// The row of the sample with this id.
enum GpaStatus gpa_results_find_sample(struct GpaResults results, uint32_t id, uint32_t *row);

// The column of a counter, named in any letter case.
enum GpaStatus gpa_results_find_counter(struct GpaResults results,
                                        const char *name,
                                        uint32_t *column);

// One of the warnings. It lasts as long as the results.
enum GpaStatus gpa_results_warning(struct GpaResults results, uint32_t index, const char **warning);

// Writes a capture file, whole or not at all, for `gpa show` and `gpa diff`.
enum GpaStatus gpa_results_save(struct GpaResults results, const char *path);

// Begins a sample, as a child of the innermost open one. After an error it has not begun.
enum GpaStatus gpa_sample_begin(struct GpaList list, const struct GpaSampleDesc *desc);

// Ends the innermost open sample and begins its sibling. The two share a timestamp.
enum GpaStatus gpa_sample_next(struct GpaList list, const struct GpaSampleDesc *desc);

// Ends the innermost open sample.
enum GpaStatus gpa_sample_end(struct GpaList list);

// Resumes, with its ancestors, a sample that is open on another primary list of the pass. That
// list may have ended, or may still be recording on another thread.
enum GpaStatus gpa_sample_continue(struct GpaList list, uint32_t id);

// The id of the innermost open sample, as gpa_sample_continue needs it. In a frame that is not
// measured, no sample is open, and `id` gets 0.
enum GpaStatus gpa_sample_id(struct GpaList list, uint32_t *id);

// Begins a session. Record and submit the same work for each of its passes.
enum GpaStatus gpa_session_create(struct GpaContext context,
                                  const struct GpaRequest *request,
                                  struct GpaSession *session);

// Destroys a session, at any time: what the GPU still uses is kept until it has finished.
enum GpaStatus gpa_session_destroy(struct GpaSession session);

// How many passes to record, repeats and warm-ups included.
enum GpaStatus gpa_session_pass_count(struct GpaSession session, uint32_t *count);

// A new handle to one of the passes.
enum GpaStatus gpa_session_pass(struct GpaSession session, uint32_t index, struct GpaPass *pass);

// Checks that every pass was recorded, every list and sample has ended, and all passes hold the
// same ids. After an error the session is still open.
enum GpaStatus gpa_session_end(struct GpaSession session);

// Gives up the current frame, and starts the next with fresh passes and the same counters.
enum GpaStatus gpa_session_restart(struct GpaSession session);

// The results of an ended session, or GPA_STATUS_NOT_READY once the time, which may be 0, is up.
// A list that is in no submission yet is not waited for.
enum GpaStatus gpa_session_results(struct GpaSession session,
                                   uint64_t timeout_ns,
                                   struct GpaResults *results);

// Whatever can be read within the time, even if the session has not ended. The rest is missing.
enum GpaStatus gpa_session_partial_results(struct GpaSession session,
                                           uint64_t timeout_ns,
                                           struct GpaResults *results);

// Why this thread's latest failed call failed, or "". It lasts until the next one fails.
const char *gpa_last_error(void);

// Says that these ended primary lists are about to run, in this order. Follow it with exactly one
// of gpa_submission_submit, gpa_submission_submitted and gpa_submission_cancel.
enum GpaStatus gpa_submission_create(struct GpaPass pass,
                                     uint32_t count,
                                     const struct GpaList *lists,
                                     struct GpaSubmission *submission);

// Submits the lists in one batch without semaphores, and destroys the handle. `fence` may be null.
enum GpaStatus gpa_submission_submit(struct GpaSubmission submission, VkQueue queue, VkFence fence);

// Says what to put in a batch of the engine's own.
enum GpaStatus gpa_submission_info(struct GpaSubmission submission, struct GpaSubmissionInfo *info);

// Follows the engine's own vkQueueSubmit with a marker on that queue, and destroys the handle.
enum GpaStatus gpa_submission_submitted(struct GpaSubmission submission, VkQueue queue);

// Says that none of its command buffers will run after all, and destroys the handle.
enum GpaStatus gpa_submission_cancel(struct GpaSubmission submission);

// The value in a row and a column.
enum GpaStatus gpa_results_value(struct GpaResults results,
                                 uint32_t row,
                                 uint32_t column,
                                 struct GpaValue *value);

// How that value varied over repeats: the smallest, and the largest less the smallest. Without
// repeats there is no spread, which gives GPA_STATUS_NOT_FOUND.
enum GpaStatus gpa_results_spread(struct GpaResults results,
                                  uint32_t row,
                                  uint32_t column,
                                  struct GpaValue *minimum,
                                  struct GpaValue *range);

// A row in GPUPerfAPI's layout: 8 bytes per counter, in request order, with 0 for a missing value.
enum GpaStatus gpa_results_flat_row(struct GpaResults results,
                                    uint32_t row,
                                    size_t buffer_size,
                                    void *buffer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* GPA_H */

#ifdef GPA_DISTINCT_NAMES
#undef GpaStatus
#undef GpaCounterInfo
#endif
