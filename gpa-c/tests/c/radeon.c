// VK_AMD_gpa_interface, as the test layer offers it.
#include "support.h"

int main(void) {
    Engine engine = engine_create();
    GpaSession session;
    GpaPass pass;
    CHECK(gpa_session_create(engine.context, REQUEST(.counters = "BusyCycles"), &session));
    CHECK(gpa_session_pass(session, 0, &pass));
    Recorder recorder = begin(&engine, pass, 0);
    dispatch(recorder, 1, "blur", 4);
    end(recorder);
    submit_by_hand(&engine, pass, 1, &recorder.list);
    // The layer's weight for this event, times 100 for each workgroup.
    assert(value_of(finish(session), 1, "BusyCycles").count == 975 * 400);
    engine_destroy(&engine);
    return 0;
}
