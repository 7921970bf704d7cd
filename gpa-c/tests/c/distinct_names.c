// Another header has one of the two names before gpa.h, and one after it.
typedef enum { kOtherOk } GpaStatus;

#define GPA_DISTINCT_NAMES
#include <gpa.h>

typedef struct { int other; } GpaCounterInfo;

GpaStatus describe(GpaContext context, GpaCCounterInfo *ours, GpaCounterInfo *theirs) {
    GpaCStatus status = gpa_context_counter(context, 0, ours);
    theirs->other = status == GPA_STATUS_OK;
    return kOtherOk;
}
