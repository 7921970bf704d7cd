// A render graph whose nodes are recorded by jobs on threads. It has no ids, keeps one primary and
// one secondary command buffer, and never looks at what a recording call returns.
#include <gpa.h>

#include <cassert>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

extern "C" {
#include "engine.h"
}

const uint64_t LIMIT = 60000000000;

template <class T> T sized() {
    T value{};
    value.size = sizeof value;
    return value;
}

// A command buffer and its list.
struct Recorder {
    const Engine *engine = nullptr;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    GpaList list{};

    Recorder() = default;
    Recorder(const Engine &engine, GpaPass pass, const char *name, uint32_t flags) : engine(&engine) {
        bool secondary = flags & GPA_LIST_SECONDARY;
        commands = engine_begin_commands(&engine, secondary ? VK_COMMAND_BUFFER_LEVEL_SECONDARY
                                                            : VK_COMMAND_BUFFER_LEVEL_PRIMARY);
        auto desc = sized<GpaListDesc>();
        desc.command_buffer = commands;
        desc.queue_family = engine.family;
        desc.flags = flags | GPA_LIST_LENIENT;
        desc.name = name;
        CHECK(gpa_list_begin(pass, &desc, &list));
    }

    void sample(const char *label, const std::function<void()> &body, uint32_t flags = 0) {
        auto desc = sized<GpaSampleDesc>();
        desc.label = label;
        desc.flags = flags | GPA_SAMPLE_AUTOMATIC_ID;
        gpa_sample_begin(list, &desc);
        body();
        gpa_sample_end(list);
    }

    void draw(const char *label, uint32_t triangles, uint32_t flags = 0) {
        auto render_pass = sized<GpaRenderPass>();
        render_pass.flags = flags;
        gpa_edge_begin_render_pass(list, &render_pass);
        engine_begin_render_pass(engine, commands);
        gpa_edge_finish(list);
        sample(label, [&] { vkCmdDraw(commands, 3 * triangles, 1, 0, 0); });
        gpa_edge_end_render_pass(list);
        vkCmdEndRenderPass(commands);
        gpa_edge_finish(list);
    }

    void execute(const Recorder &secondary) {
        auto execution = sized<GpaExecution>();
        execution.list = secondary.list;
        gpa_edge_execute(list, 1, &execution);
        vkCmdExecuteCommands(commands, 1, &secondary.commands);
        gpa_edge_finish(list);
    }

    void end() {
        gpa_list_end(list);
        assert(vkEndCommandBuffer(commands) == VK_SUCCESS);
    }
};

struct Node {
    const char *stage, *name;
    bool is_static;
    std::function<void(Recorder &, const Recorder &cached)> record;
};

const std::vector<Node> NODES = {
    {"culling", "twice", false, [](Recorder &list, const Recorder &cached) { list.execute(cached), list.execute(cached); }},
    {"shadows", "near", false, [](Recorder &list, const Recorder &) { list.draw("near", 10); }},
    {"shadows", "far", true, [](Recorder &list, const Recorder &) { list.draw("far", 20); }},
    {"opaque", "terrain", false, [](Recorder &list, const Recorder &) { list.draw("terrain", 40); }},
    // No render pass has this flag.
    {"overlay", "mistaken", false, [](Recorder &list, const Recorder &) { list.draw("text", 80, 1u << 30); }},
};

class Graph {
  public:
    // Each job has a command pool, and the last of them is the cached secondary's.
    explicit Graph(const Engine &engine) : workers(NODES.size() + 1, engine) {
        VkCommandPoolCreateInfo info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, engine.family};
        for (Engine &worker : workers) assert(vkCreateCommandPool(engine.device, &info, nullptr, &worker.pool) == VK_SUCCESS);
    }

    ~Graph() {
        vkDeviceWaitIdle(workers[0].device);
        for (Engine &worker : workers) vkDestroyCommandPool(worker.device, worker.pool, nullptr);
    }

    int times_recorded = 0;

    void render(GpaPass pass) {
        auto info = sized<GpaPassInfo>();
        CHECK(gpa_pass_info(pass, &info));
        std::vector<Recorder> &lists = by_pass[info.index];
        lists.resize(workers.size());
        Recorder &cached = lists.back();
        if (!fits(cached, pass)) {
            cached = Recorder(workers.back(), pass, "cull", GPA_LIST_SECONDARY | GPA_LIST_REUSABLE);
            cached.sample("cull", [&] { vkCmdDispatch(cached.commands, 2, 1, 1); });
            cached.end();
            times_recorded++;
        }
        std::vector<std::thread> jobs;
        for (size_t turn = 0; turn < NODES.size(); turn++) {
            size_t index = (turn + frames) % NODES.size();
            if (NODES[index].is_static && fits(lists[index], pass)) continue;
            times_recorded += NODES[index].is_static;
            jobs.emplace_back([&, index] {
                const Node &node = NODES[index];
                Recorder &list = lists[index] = Recorder(workers[index], pass, node.name, node.is_static ? GPA_LIST_REUSABLE : 0);
                list.sample(node.stage, [&] { node.record(list, cached); }, GPA_SAMPLE_SHARED);
                list.end();
            });
        }
        for (std::thread &job : jobs) job.join();
        frames++;

        std::vector<GpaList> handles;
        for (size_t index = 0; index < NODES.size(); index++) handles.push_back(lists[index].list);
        GpaSubmission submission;
        CHECK(gpa_submission_create(pass, handles.size(), handles.data(), &submission));
        CHECK(gpa_submission_submit(submission, workers[0].queue, VK_NULL_HANDLE));
        for (size_t index = 0; index < NODES.size(); index++) {
            if (!NODES[index].is_static) CHECK(gpa_list_destroy(handles[index]));
        }
        CHECK(gpa_pass_destroy(pass));
    }

  private:
    std::vector<Engine> workers;
    std::map<uint32_t, std::vector<Recorder>> by_pass;
    size_t frames = 0;

    static bool fits(const Recorder &kept, GpaPass pass) {
        uint32_t fits = 0;
        if (kept.list.id) CHECK(gpa_list_fits(kept.list, pass, &fits));
        return fits;
    }
};

std::string cell(const char *label, const char *missing, double value) {
    return label + ("=" + (missing ? "?" : std::to_string(int(value)))) + " ";
}

const char *const WORK = "culling=4 cull=2 cull=2 shadows=30 near=10 far=20 opaque=40 terrain=40 overlay=? text=? ";

int main() {
    Engine engine = engine_create();
    const char *formula = "Work = IAPrimitives + CSInvocations / 64";
    auto request = sized<GpaRequest>();
    request.counters = "GPUTime";
    request.formulas = &formula;
    request.formula_count = 1;
    request.repeats = 3;
    GpaPass pass;
    {
        Graph graph(engine);
        GpaSession session;
        CHECK(gpa_session_create(engine.context, &request, &session));
        for (uint32_t index = 0; index < 6; index++) {
            CHECK(gpa_session_pass(session, index, &pass));
            graph.render(pass);
        }
        GpaResults results;
        CHECK(gpa_session_end(session));
        CHECK(gpa_session_results(session, LIMIT, &results));
        std::string table;
        auto row = sized<GpaRow>();
        for (uint32_t index = 0; gpa_results_row(results, index, &row) == GPA_STATUS_OK; index++) {
            auto time = sized<GpaValue>(), work = time;
            CHECK(gpa_results_value(results, index, 0, &time));
            CHECK(gpa_results_value(results, index, 1, &work));
            assert(!time.missing == !work.missing);
            table += cell(row.label, work.missing, work.real);
        }
        assert(table == WORK && graph.times_recorded == 4);
    }
    {
        Graph graph(engine);
        GpaFrames frames;
        CHECK(gpa_frames_create(engine.context, &request, &frames));
        for (int frame = 0; frame < 12; frame++) {
            CHECK(gpa_frames_begin(frames, &pass));
            graph.render(pass);
        }
        CHECK(gpa_context_wait_idle(engine.context, LIMIT));
        CHECK(gpa_frames_poll(frames));
        CHECK(gpa_frames_take_error(frames));
        std::vector<GpaFrameSample> samples(16, sized<GpaFrameSample>());
        uint32_t count;
        CHECK(gpa_frames_read(frames, "Work", samples.size(), samples.data(), &count));
        samples.resize(count);
        std::string table;
        for (const GpaFrameSample &sample : samples) {
            assert(sample.count == (sample.missing ? 0 : 6));
            table += cell(sample.label, sample.missing, sample.median);
        }
        assert(table == WORK && graph.times_recorded == 4);
    }
    engine_destroy(&engine);
}
