// Scripts of jobs, and what is found in them.
#pragma once

#include "core/analysis/findings/diagnosis.h"
#include "tests/support/scripted_job.h"

namespace vramscope::testing {

using Script = std::function<void(ScriptedJob&)>;

inline constexpr const char* kLoader = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__";

/// On a GPU of 1000 MiB, so a suspect for an OOM needs more than 30, and a usual context has up to 140.
inline RecordingPtr record(const Script& script, ScriptedJob::Start start = ScriptedJob::Start::AtOnce) {
    ScriptedJob job(start);
    job.metadata().devices[cuda(0)].capacity = 1000 * kMiB;
    script(job);
    return job.finish();
}

template <class Kind>
std::vector<Kind> allIn(const Recording& recording) {
    std::vector<Kind> found;
    for (const AnyFinding& any : diagnose(recording).findings) {
        if (const Kind* finding = std::get_if<Kind>(&any)) found.push_back(*finding);
    }
    return found;
}

template <class Kind>
std::vector<Kind> all(const Script& script) {
    return allIn<Kind>(*record(script));
}

inline void compute(ScriptedJob& job) {
    job.at(20).call("aten::mm", 10 * kMillisecond, [&] { job.launch("gemm", 10 * kMillisecond); });
}

/// Six steps, of which five are judged. Each runs `before`, and then a kernel of 10 ms.
inline Script training(const Script& before) {
    return [before](ScriptedJob& job) {
        job.steps(6, [&](int) {
            before(job);
            compute(job);
        });
    };
}

inline Script calling(const char* name, int milliseconds) {
    return [=](ScriptedJob& job) { job.at(7).call(name, milliseconds * kMillisecond); };
}

template <class... Kinds>
bool areInOrder(const std::vector<AnyFinding>& findings) {
    std::size_t next = 0;
    return findings.size() == sizeof...(Kinds) && (std::holds_alternative<Kinds>(findings[next++]) && ...);
}

} // namespace vramscope::testing
