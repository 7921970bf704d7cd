// Replaces the calls of CUPTI that need a GPU, other than PM sampling. The rest come from NVIDIA's own
// library, which this one is linked to. COUNTER_STATUS is the answer to which counters the device has.
// Every metric of a range is the mean of the blocks that were launched in it in each pass.
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The start of every call's parameters, and what follows in each that is used.
#define PARAMS(...) struct { size_t size; void *reserved; __VA_ARGS__; }
typedef PARAMS(size_t device; const char *name) ChipName;
typedef PARAMS(size_t bytes; const void *config; size_t passes) Passes;
typedef PARAMS(void *context, *object) Enable;
typedef PARAMS(void *object, *names; size_t metrics, ranges; uint32_t nodes; size_t bytes) DataSize;
typedef PARAMS(void *object; size_t bytes; void *data) DataClear;
typedef PARAMS(void *object; size_t bytes; const void *config; size_t data_bytes; void *data; int modes[2];
               size_t ranges) Configure;
typedef PARAMS(void *object; size_t pass, level; uint8_t all_submitted) Stop;
typedef PARAMS(void *object; const char *name) Push;
typedef PARAMS(void *object; size_t dropped) Decode;
typedef struct { size_t count; struct { char name[16]; double blocks; } ranges[]; } Data;
typedef PARAMS(const Data *data; size_t bytes, count) Count;
typedef PARAMS(const Data *data; size_t bytes, index; const char *delimiter, *name) Name;
typedef PARAMS(void *host; const Data *data; size_t bytes, index; void *names; size_t metrics; double *values) Evaluate;

enum { INVALID_OPERATION = 7, OUT_OF_MEMORY = 8, HARDWARE_BUSY = 26 };

int cuptiProfilerHostGetNumOfPasses(Passes *params);
int stand_in_fails(void);
extern atomic_int blocks_launched;

// Tests read these.
atomic_int profilers_enabled, broken_rules;
static struct Profiler { Data *data; size_t room, passes, pass, range; int started, open, blocks_before; } profiler;

#define REQUIRE(rule) if (!(rule)) return fprintf(stderr, "broken: %s\n", #rule), broken_rules++, INVALID_OPERATION
#define ENTER(rule) REQUIRE(profilers_enabled && (rule)); if (stand_in_fails()) return OUT_OF_MEMORY

int cuptiProfilerInitialize(void *params) { return 0; }
int cuptiDeviceGetChipName(ChipName *params) { params->name = getenv("CHIP") ?: "GH100"; return 0; }
int cuptiPmSamplingGetCounterAvailability(void *params) { return atoi(getenv("COUNTER_STATUS")); }
int cuptiProfilerGetCounterAvailability(void *params) { return atoi(getenv("COUNTER_STATUS")); }

int cuptiRangeProfilerEnable(Enable *params) {
    if (profilers_enabled) return HARDWARE_BUSY;
    if (stand_in_fails()) return OUT_OF_MEMORY;
    profiler = (struct Profiler){0}, params->object = &profiler, profilers_enabled++;
    return 0;
}

int cuptiRangeProfilerDisable(void *params) { REQUIRE(profilers_enabled); return --profilers_enabled; }

int cuptiRangeProfilerGetCounterDataSize(DataSize *params) {
    ENTER(params->ranges > 0);
    params->bytes = sizeof(Data) + params->ranges * sizeof profiler.data->ranges[0];
    return 0;
}

int cuptiRangeProfilerCounterDataImageInitialize(DataClear *params) {
    ENTER(!profiler.started);
    memset(params->data, 0, params->bytes);
    return 0;
}

int cuptiRangeProfilerSetConfig(Configure *params) {
    ENTER(!profiler.started);
    Passes asked = {.size = sizeof asked, .bytes = params->bytes, .config = params->config};
    int status = cuptiProfilerHostGetNumOfPasses(&asked);
    profiler.data = params->data, profiler.room = params->ranges, profiler.passes = asked.passes;
    return status;
}

int cuptiRangeProfilerStart(void *params) {
    ENTER(!profiler.started && profiler.pass < profiler.passes);
    profiler.started = 1;
    return 0;
}

int cuptiRangeProfilerStop(Stop *params) {
    ENTER(profiler.started);
    profiler.started = 0, params->all_submitted = ++profiler.pass == profiler.passes;
    return 0;
}

int cuptiRangeProfilerPushRange(Push *params) {
    ENTER(profiler.started && !profiler.open);
    Data *data = profiler.data;
    size_t at = 0;
    while (at < data->count && strcmp(data->ranges[at].name, params->name)) at++;
    REQUIRE(at < profiler.room);
    snprintf(data->ranges[at].name, sizeof data->ranges[at].name, "%s", params->name);
    data->count += at == data->count;
    profiler.open = 1, profiler.range = at, profiler.blocks_before = blocks_launched;
    return 0;
}

int cuptiRangeProfilerPopRange(void *params) {
    ENTER(profiler.open);
    profiler.data->ranges[profiler.range].blocks += (blocks_launched - profiler.blocks_before) / (double)profiler.passes;
    return profiler.open = 0;
}

int cuptiRangeProfilerDecodeData(Decode *params) { ENTER(profiler.pass == profiler.passes); return params->dropped = 0; }
int cuptiRangeProfilerGetCounterDataInfo(Count *params) { ENTER(params->data); params->count = params->data->count; return 0; }

int cuptiRangeProfilerCounterDataGetRangeInfo(Name *params) {
    ENTER(params->index < params->data->count);
    params->name = params->data->ranges[params->index].name;
    return 0;
}

int cuptiProfilerHostEvaluateToGpuValues(Evaluate *params) {
    ENTER(params->index < params->data->count);
    for (size_t at = 0; at < params->metrics; at++) params->values[at] = params->data->ranges[params->index].blocks;
    return 0;
}
