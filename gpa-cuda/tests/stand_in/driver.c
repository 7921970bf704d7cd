// Stands in for NVIDIA's driver. INIT_STATUS is what cuInit returns. A stream is a clock of its own,
// which a launch moves on at once by a microsecond for each block.
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { OUT_OF_MEMORY = 2, INVALID_CONTEXT = 201, INVALID_HANDLE = 400 };

typedef struct { int64_t microseconds; } Stream;
typedef struct { int64_t microseconds; int recorded; } Event;

// Tests read and write these. The call that takes fail_in from 1 fails.
atomic_int fail_in, live_events, primary_references, blocks_launched;
static _Thread_local int contexts_pushed;

int stand_in_fails(void) { return fail_in-- == 1; }
int stand_in_contexts_pushed(void) { return contexts_pushed; }
void stand_in_launch(Stream *stream, int blocks) { stream->microseconds += blocks, blocks_launched += blocks; }

int cuInit(unsigned flags) { return atoi(getenv("INIT_STATUS")); }
int cuGetErrorString(int status, const char **words) { *words = "stand-in"; return 0; }
int cuDriverGetVersion(int *version) { *version = 12080; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetUuid(char *uuid, int device) { snprintf(uuid, 16, "%s", "a stand-in's id"); return 0; }
int cuDeviceGetName(char *name, int length, int device) { snprintf(name, length, "Stand-in"); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = 0; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = stdin, primary_references++; return 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { primary_references--; return 0; }
int cuCtxPushCurrent_v2(void *context) { return stand_in_fails() ? OUT_OF_MEMORY : (contexts_pushed++, 0); }
int cuCtxPopCurrent_v2(void **context) { contexts_pushed--; return 0; }
int cuCtxGetDevice(int *device) { *device = 0; return 0; }

#define ENTER if (!contexts_pushed) return INVALID_CONTEXT; if (stand_in_fails()) return OUT_OF_MEMORY

int cuStreamIsCapturing(Stream *stream, int *status) { ENTER; return *status = 0; }
int cuStreamQuery(Stream *stream) { ENTER; return 0; }
int cuEventCreate(Event **event, unsigned flags) { ENTER; *event = calloc(1, sizeof(Event)), live_events++; return 0; }
int cuEventRecord(Event *event, Stream *stream) { ENTER; *event = (Event){stream->microseconds, 1}; return 0; }
int cuEventQuery(Event *event) { ENTER; return 0; }
int cuEventDestroy_v2(Event *event) { free(event), live_events--; return 0; }

int cuEventElapsedTime(float *milliseconds, Event *from, Event *to) {
    ENTER;
    *milliseconds = (to->microseconds - from->microseconds) / 1000.0;
    return from->recorded && to->recorded ? 0 : INVALID_HANDLE;
}
