// What the wordings of all findings share.
#pragma once

#include "core/analysis/findings/diagnosis.h"
#include "core/base/text.h"
#include "core/present/findings/verdict.h"
#include "core/present/words/labels.h"
#include "core/present/words/site_names.h"
#include "core/present/words/values.h"
#include "core/torch/frameworks.h"

namespace vramscope {

class Wording {
public:
    Wording(const Recording& recording, const Diagnosis& diagnosis);

    const Recording& recording;

    /// With as many folders as tell it from the leaks' other sites.
    std::string site(const Site& site) const { return leakingSites_.of(site); }
    std::string space(const Finding& finding) const { return spaceLabel(recording, finding.space); }
    const SpaceMemory& memory(const Finding& finding) const { return recording.memory.at(finding.space); }
    /// "1.78 GiB from train.py:29 forward, 117 MiB (no stack)"
    std::string listOf(const std::vector<Holder>& holders) const;
    /// In the words of the job's own framework. The topics are those of resources/frameworks.json.
    std::string remedy(std::string_view topic) const { return std::string(remedies_.on(topic)); }
    /// With the bytes at stake. Empty if nothing stands out.
    std::string remedy(const Relief& relief) const;
    /// By the kind of its container, where that is known.
    std::string remedy(MemorySpace space, const Leak& leak) const;
    /// Makes the setting that helps most the remedy. If none does, says so after `otherwise`.
    void recommend(Verdict& verdict, const SettingAdvice& advice, const std::string& otherwise) const;

private:
    SiteNames leakingSites_;
    Remedies remedies_;
};

Verdict startVerdict(const Finding& finding, std::string_view kind, std::string title);
/// With its figures too.
Verdict startVerdict(const TimeFinding& finding, std::string_view kind, std::string title);
/// "31 % of the time (12.0 ms a step)"
std::string costOf(const TimeFinding& finding);
inline const char* roundNoun(const Leak& leak) {
    return leak.isPerStep ? "step" : leak.isPerRequest ? "request" : "iteration";
}

inline constexpr const char* kRemedyForSize =
    "Use a smaller batch with gradient accumulation, activation checkpointing, lower precision or sharding, "
    "or a larger device.";
inline constexpr const char* kRemedyForHugeTensor =
    "This one tensor is larger than all the memory there is. Check its shape, or work on it in parts.";
inline constexpr const char* kRemedyForOthers =
    "Look for other processes with nvidia-smi, and for libraries in the job that allocate for themselves, "
    "such as NCCL, CuPy, JAX or TensorFlow.";
/// Its name in JSON, and the words for a title.
std::pair<std::string_view, const char*> namesOfCause(OomCause cause);

inline constexpr const char* kRemedyForGarbage =
    "Break the cycle, with weakref or by deleting the link when you are done, so that the tensors are freed "
    "at once. Until then, gc.collect() frees them.";
inline constexpr const char* kRemedyForException =
    "An exception keeps its traceback, and that every local of every frame. Store str(error) or "
    "traceback.format_exc() instead, or call traceback.clear_frames(error.__traceback__).";
inline constexpr const char* kRemedyForGraph =
    "A tensor that needs a gradient keeps the whole graph that made it. Keep or add up .item() or .detach() "
    "instead, and evaluate under torch.no_grad().";
/// With no full stop.
std::string describeKeptGraphs(const Wording& words, const Finding& finding, const Leak& leak);

// One for each kind of finding.
Verdict word(const Wording& words, const Hang& hang);
Verdict word(const Wording& words, const Oom& oom);
Verdict word(const Wording& words, const ReportedOom& oom);
Verdict word(const Wording& words, const ReportedUse& use);
Verdict word(const Wording& words, const LeakingSite& finding);
Verdict word(const Wording& words, const Garbage& garbage);
Verdict word(const Wording& words, const StoredException& found);
Verdict word(const Wording& words, const HostLeak& leak);
Verdict word(const Wording& words, const Retries& retries);
Verdict word(const Wording& words, const IdleReserve& reserve);
Verdict word(const Wording& words, const HeldFrees& frees);
Verdict word(const Wording& words, const IdleGpu& idle);
Verdict word(const Wording& words, const DataWait& wait);
Verdict word(const Wording& words, const SlowLine& slow);
Verdict word(const Wording& words, const PageableCopies& copies);
Verdict word(const Wording& words, const Throttling& found);
Verdict word(const Wording& words, const CostlyGraphOperator& found);
Verdict word(const Wording& words, const ExposedCommunication& exposed);
Verdict word(const Wording& words, const SlowSteps& slow);
Verdict word(const Wording& words, const StreamCaches& caches);
Verdict word(const Wording& words, const AllocatorChurn& churn);
Verdict word(const Wording& words, const Recompiles& recompiles);
Verdict word(const Wording& words, const CollectorPauses& pauses);
Verdict word(const Wording& words, const FrequentSaves& saves);
Verdict word(const Wording& words, const HeldTooLong& held);
Verdict word(const Wording& words, const Peak& peak);

} // namespace vramscope
