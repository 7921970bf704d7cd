// Intel's two additions to OpenCL, over the system's own: every other call is found in the loader
// that this library links to. A report holds its command's real duration and a serial number.
// The calls that a session makes can be made to fail.
#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <set>

namespace {
const uint32_t kSetId = 0x51, kReportSize = 672;
std::set<void*> counting_queues;
uint64_t reports = 0;
std::atomic<int> fail_in;
const int kOutOfResources = -5;

bool fails() { return fail_in-- == 1; }

template <class... Arguments> intptr_t real(const char* name, Arguments... arguments) {
    static void* loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    return reinterpret_cast<intptr_t (*)(Arguments...)>(dlsym(loader, name))(arguments...);
}

bool set_is_active() {
    void* library = dlopen("libigdmd.so.1", RTLD_NOW | RTLD_NOLOAD);
    bool active = library && *static_cast<int*>(dlsym(library, "active_sets")) == 1;
    if (library) dlclose(library);
    return active;
}

bool has_metrics_library() {
    void* library = dlopen("libigdml.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (library) dlclose(library);
    return library;
}

void* create_queue(void* context, void* device, uint64_t properties, uint32_t set, int* status) {
    *status = -59;
    if (set != kSetId || !(properties & 2) || !set_is_active()) return nullptr;
    *status = kOutOfResources;
    if (!has_metrics_library()) return nullptr;
    auto queue = reinterpret_cast<void*>(real("clCreateCommandQueue", context, device, properties, status));
    counting_queues.insert(queue);
    return queue;
}
}  // namespace

extern "C" {
void restart_reports() { reports = 0; counting_queues.clear(); }

// Makes the n-th call from now fail, and returns how many calls the previous countdown had left.
int fail_call(int n) { return fail_in.exchange(n); }

int clFlush(void* queue) { return fails() ? kOutOfResources : real("clFlush", queue); }

int clRetainEvent(void* event) { return fails() ? kOutOfResources : real("clRetainEvent", event); }

int clGetEventInfo(void* event, uint32_t what, size_t size, void* to, size_t* written) {
    return fails() ? kOutOfResources : real("clGetEventInfo", event, what, size, to, written);
}

void* clGetExtensionFunctionAddressForPlatform(void*, const char* name) {
    return strcmp(name, "clCreatePerfCountersCommandQueueINTEL") ? nullptr : (void*)create_queue;
}

int clGetEventProfilingInfo(void* event, uint32_t what, size_t size, void* to, size_t* written) {
    if (fails()) return kOutOfResources;
    if (what != 0x407F) return real("clGetEventProfilingInfo", event, what, size, to, written);
    void* queue = nullptr;
    real("clGetEventInfo", event, 0x11D0, sizeof queue, &queue, nullptr);
    if (!counting_queues.count(queue) || size < kReportSize || !set_is_active()) return -30;
    uint64_t start = 0, end = 0;
    real("clGetEventProfilingInfo", event, 0x1282, sizeof start, &start, nullptr);
    real("clGetEventProfilingInfo", event, 0x1283, sizeof end, &end, nullptr);
    uint64_t fields[] = {end - start, ++reports};
    memset(to, 0, kReportSize);
    memcpy(to, fields, sizeof fields);
    *written = kReportSize;
    return 0;
}
}
