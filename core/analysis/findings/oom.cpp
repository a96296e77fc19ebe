#include "core/analysis/findings/oom.h"

#include "core/analysis/labels.h"
#include "core/analysis/memory/segment_map.h"
#include "core/analysis/overview.h"
#include "core/base/text.h"
#include "core/store/store.h"

namespace vramscope {
namespace {

/// A device that is simply full always has some holes, and a CUDA context.
constexpr std::int64_t kTriflePercent = 3;
constexpr std::int64_t kLargestContext = std::int64_t{1} << 30;
constexpr std::int64_t kContextPercent = 14;

class OomExplainer {
public:
    OomExplainer(Examination& examination, MemoryEventId oom, const std::vector<Leak>& leaks)
        : exam_(examination),
          oom_(oom),
          event_(examination.memory.events[oom]),
          leaks_(leaks),
          request_(event_.size),
          allocated_(std::max<std::int64_t>(0, event_.totals.allocated)),
          reserved_(std::max(allocated_, event_.totals.reserved)),
          map_(segmentMapAt(examination.memory, oom.index())) {
        const std::int64_t needed =
            exam_.recording.metadata.allocator.value_or(AllocatorSettings()).segmentSizeFor(request_);
        if (event_.address != 0 || knowsSegments(exam_.memory))
            deviceFree_ =
                static_cast<std::int64_t>(std::min<std::uint64_t>(event_.address, Store::kMaxBytes));
        isCapped_ = deviceFree_ >= needed;
        // Where the free bytes are unknown, they were at least too few.
        if (exam_.capacity)
            outside_ = std::max<std::int64_t>(0, *exam_.capacity - reserved_ - deviceFree_.value_or(needed));
        for (const Leak& leak : leaks) leaked_ += leak.bytes + leak.olderBytes;
        if (map_.groups.empty()) holes_ = reserved_ - allocated_;
        for (const SegmentGroup& group : map_.groups) measure(group);
    }

    Finding run() {
        finding_ = exam_.start(FindingKind::Oom, "Out of memory", oom_);
        finding_.cause = findCause();
        finding_.holders = exam_.largestHoldersAt(oom_.index());
        finding_.site = exam_.sites[exam_.sites.groupOf(oom_)];
        describeRequest();
        const bool isKnown = event_.totals.reserved != kUnknown;
        finding_.figures = {{"requested_bytes", request_},
                            {"allocated_bytes", event_.totals.allocated},
                            {"reserved_bytes", event_.totals.reserved},
                            {"device_free_bytes", deviceFree_.value_or(kUnknown)},
                            {"cached_free_bytes", isKnown ? holes_ : kUnknown},
                            {"largest_hole_bytes", map_.groups.empty() ? kUnknown : largestHole_},
                            {"private_pool_free_bytes", map_.groups.empty() ? kUnknown : pooled_},
                            {"outside_torch_bytes", deviceFree_ ? outside_.value_or(kUnknown) : kUnknown},
                            {"leaked_bytes", leaked_}};
        switch (*finding_.cause) {
        case OomCause::Leak:
            blameLeak();
            break;
        case OomCause::Fragmentation:
            blameHoles();
            break;
        case OomCause::PrivatePool:
            blamePool();
            break;
        case OomCause::OutsideTorch:
            blameOthers();
            break;
        case OomCause::Capacity:
            blameSize();
        }
        return std::move(finding_);
    }

private:
    void measure(const SegmentGroup& group) {
        if (group.pool != event_.pool && group.pool != 0) {
            pooled_ += group.free;
            if (fullestPool_ == nullptr || group.free > fullestPool_->free) fullestPool_ = &group;
            return;
        }
        holes_ += group.free;
        const bool isSmall = request_ <= AllocatorSettings::kLargestSmallBlock;
        if (group.pool == event_.pool && group.stream == event_.stream && group.isSmall == isSmall) {
            largestHole_ = group.largestHole;
        } else {
            elsewhere_ += group.free;
        }
        // While a graph is captured, the cache cannot be given back.
        for (const Segment& segment : group.segments) {
            if (group.pool == event_.pool || !segment.blocks.empty() || segment.isExpandable()) continue;
            pooled_ += segment.row.size;
            withheld_ += segment.row.size;
            holes_ -= segment.row.size;
            elsewhere_ -= segment.row.size;
        }
    }

    OomCause findCause() const {
        if (exam_.device == kCpu)
            return leaked_ >= std::max(request_, allocated_ / 4) ? OomCause::Leak : OomCause::Capacity;
        const std::int64_t free = isCapped_ ? 0 : deviceFree_.value_or(0);
        const std::int64_t whole = exam_.capacity.value_or(reserved_ + free);
        const std::int64_t unusual =
            isCapped_ ? 0 : outside_.value_or(0) - std::min(kLargestContext, whole / 100 * kContextPercent);
        struct Suspect {
            OomCause cause;
            std::int64_t weight, room;
        };
        Suspect worst{OomCause::Capacity, whole / 100 * kTriflePercent};
        for (const Suspect& suspect :
             {Suspect{OomCause::Leak, leaked_, leaked_}, Suspect{OomCause::Fragmentation, holes_, 0},
              Suspect{OomCause::PrivatePool, pooled_, pooled_},
              Suspect{OomCause::OutsideTorch, unusual, outside_.value_or(0)}}) {
            if (suspect.weight > worst.weight && suspect.room + holes_ + free >= request_) worst = suspect;
        }
        return worst.cause;
    }

    std::string asked() const {
        return "a request for " + formatBytes(request_) + " on " + deviceLabel(exam_.device);
    }

    void describeRequest() {
        std::vector<std::string>& details = finding_.details;
        details.push_back("The request came at " + momentLabel(exam_.recording, event_.time) +
                          (finding_.site.frame ? " from " + finding_.site.label : "") + ", with " +
                          formatBytes(allocated_) + " allocated.");
        std::vector<std::string> places;
        if (deviceFree_) places.push_back(formatBytes(*deviceFree_) + " on the device");
        if (event_.totals.reserved != kUnknown) {
            places.push_back(formatBytes(holes_) + " in PyTorch's cache");
            if (!map_.groups.empty() && holes_ > 0) {
                places.back() += " (the largest usable hole was " + formatBytes(largestHole_) +
                                 (elsewhere_ > 0 ? "; " + formatBytes(elsewhere_) +
                                                       " belonged to other streams or block sizes)"
                                                 : ")");
            }
        }
        if (pooled_ > 0) places.push_back(formatBytes(pooled_) + " kept apart by private pools");
        if (!places.empty()) details.push_back("Free: " + joined(places, ", ") + ".");
        if (outside_)
            details.push_back("Outside PyTorch: " + std::string(deviceFree_ ? "" : "at least ") +
                              formatBytes(*outside_) + " of the device's " + formatBytes(*exam_.capacity) +
                              ".");
        if (!finding_.holders.empty())
            details.push_back("Largest holders: " + listOf(finding_.holders) + ".");
    }

    void blameLeak() {
        const Leak& worst = *std::max_element(leaks_.begin(), leaks_.end(), [](const Leak& a, const Leak& b) {
            return a.bytes + a.olderBytes < b.bytes + b.olderBytes;
        });
        finding_.title += ": a leak";
        finding_.message = worst.site.label + " had leaked " + (worst.olderBytes > 0 ? "about " : "") +
                           formatBytes(worst.bytes + worst.olderBytes) + ", at " +
                           formatBytes(worst.bytesPerStep) + " each " + worst.unit() +
                           ", and left no room for " + asked() + ".";
        if (worst.olderBytes > 0)
            finding_.details.push_back("Of that, " + formatBytes(worst.olderBytes) +
                                       " is an estimate: blocks of the same size from before the recording.");
        if (leaks_.size() > 1)
            finding_.details.push_back("All " + formatCount(std::ssize(leaks_), "leak") + " together held " +
                                       formatBytes(leaked_) + ".");
        finding_.remedy =
            "Stop keeping the tensors that this line makes. A larger device or another allocator setting "
            "would only delay the error.";
        finding_.site = worst.site;
        finding_.subject = worst.example;
    }

    void blameHoles() {
        finding_.title += ": fragmentation";
        finding_.message = formatBytes(holes_ + (isCapped_ ? 0 : deviceFree_.value_or(0))) +
                           " were free, but in no hole that could take " + asked() + ".";
        finding_.isInSegments = true;
        std::vector<MemoryEventId> pins;
        for (const SegmentGroup& group : map_.groups) {
            for (const Segment& segment : group.segments) {
                if (2 * segment.usedBytes() > segment.row.size) continue;
                for (const Segment::Block& block : segment.blocks) pins.push_back(block.origin);
            }
        }
        if (std::vector<Holder> holders = holdersOf(exam_.sites, pins);
            !holders.empty() && holders[0].site.frame) {
            finding_.details.push_back(
                "Segments that were at least half empty could not be given back, chiefly because of " +
                formatCount(holders[0].blocks, "block") + " from " + holders[0].site.label + ".");
            finding_.site = holders[0].site;
            finding_.subject = holders[0].largest;
        }
        exam_.recommendSetting(
            finding_,
            "Make long-lived tensors before large temporaries, or call torch.cuda.empty_cache() in between, "
            "so that they do not land in the temporaries' segments.");
    }

    void blamePool() {
        finding_.title += ": a private pool";
        finding_.isInSegments = true;
        if (2 * withheld_ > pooled_) {
            finding_.message = formatBytes(pooled_) + " were cached and unused, but " + asked() +
                               " went to " + poolLabel(exam_.recording, event_.pool) +
                               ", which cannot use them.";
            finding_.remedy =
                "Call torch.cuda.empty_cache() before the graph is captured or the pool is used.";
            return;
        }
        finding_.message = formatBytes(pooled_) + " lay unused in private pools, chiefly " +
                           poolLabel(exam_.recording, fullestPool_->pool) + ", and could not serve " +
                           asked() + ".";
        finding_.remedy =
            "CUDA graphs and MemPools keep their peak for as long as they live. Let graphs share one pool "
            "(torch.cuda.graph(g, pool=...)), capture fewer or smaller ones, or delete those that are done.";
    }

    void blameOthers() {
        finding_.title += ": memory outside PyTorch";
        finding_.message = (deviceFree_ ? "" : "At least ") + formatBytes(*outside_) + " of the device's " +
                           formatBytes(*exam_.capacity) +
                           " were held outside this job's PyTorch, and left no room for " + asked() + ".";
        finding_.remedy =
            "Look for other processes with nvidia-smi, and for libraries in the job that allocate for "
            "themselves, such as NCCL, CuPy, JAX or TensorFlow.";
    }

    void blameSize() {
        const std::int64_t limit = limitAt(exam_.recording, exam_.memory, oom_);
        finding_.title += ": not enough room";
        finding_.message =
            "Tensors in use held " + formatBytes(allocated_) + ", and " + asked() + " would have made " +
            formatBytes(allocated_ + request_) +
            (deviceFree_ && !isCapped_ ? ", where PyTorch could get " + formatBytes(limit) + "." : ".");
        finding_.remedy =
            "Use a smaller batch with gradient accumulation, activation checkpointing, lower precision or "
            "sharding, or a larger device.";
        if (request_ > std::max(limit, exam_.capacity.value_or(0)) && (deviceFree_ || exam_.capacity) &&
            !isCapped_) {
            finding_.remedy =
                "This one tensor is larger than all the memory there is. Check its shape, or work on it in "
                "parts.";
        } else if (isCapped_) {
            finding_.remedy =
                "The device had room, so the process has a cap: see set_per_process_memory_fraction. Raise "
                "it, or else: " +
                finding_.remedy;
        } else if (exam_.device != kCpu && allocated_ + request_ <= limit) {
            exam_.recommendSetting(finding_, std::string(finding_.remedy));
        }
        if (!exam_.capacity && deviceFree_)
            finding_.details.push_back("The file does not give the device's size. If that is well above " +
                                       formatBytes(reserved_ + *deviceFree_) +
                                       ", the rest was held outside PyTorch.");
    }

    Examination& exam_;
    MemoryEventId oom_;
    const MemoryEvent event_;
    const std::vector<Leak>& leaks_;
    std::int64_t request_, allocated_, reserved_;
    SegmentMap map_;
    std::optional<std::int64_t> deviceFree_, outside_;
    bool isCapped_ = false;
    std::int64_t leaked_ = 0, holes_ = 0, largestHole_ = 0, elsewhere_ = 0, pooled_ = 0;
    std::int64_t withheld_ = 0; // The part of `pooled_` that is in the default pool.
    const SegmentGroup* fullestPool_ = nullptr;
    Finding finding_;
};

} // namespace

Finding explainOom(Examination& examination, MemoryEventId oom, const std::vector<Leak>& leaks) {
    return OomExplainer(examination, oom, leaks).run();
}

const char* causeName(OomCause cause) {
    constexpr std::array kNames{"capacity", "fragmentation", "private_pool", "outside_torch", "leak"};
    return kNames[static_cast<std::size_t>(cause)];
}

} // namespace vramscope
