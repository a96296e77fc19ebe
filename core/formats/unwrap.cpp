#include "core/formats/unwrap.h"

#include "core/formats/io/archive.h"
#include "core/formats/io/limits.h"
#include "core/formats/io/sources.h"

namespace vramscope {
namespace {

constexpr std::string_view kPageKey = "\"base64\"";

} // namespace

Unwrapped::Unwrapped(std::unique_ptr<ByteSource> source) {
    layers_.emplace_back(std::move(source));
    unwrapAll();
}

Unwrapped::Unwrapped(std::unique_ptr<ByteSource> source, const Input& outer) {
    layers_.emplace_back(std::move(source), outer);
    unwrapAll();
}

void Unwrapped::unwrapAll() {
    while (unwrap()) {
        if (layers_.size() > limits::kWrappings + 1)
            limits::refuse("is packed more than " + std::to_string(limits::kWrappings) + " times over");
    }
}

// torch.cuda._memory_viz.trace_plot: local_files = [{"name": "snapshot.pickle", "base64": "..."}]
bool Unwrapped::findSnapshotIn(Input& page) {
    // A log can start with a bracket too, and must then be searched from its start.
    constexpr std::size_t kSmall = 4 << 20;
    const std::string_view text = page.peek(kSmall);
    if (!contains(text, "local_files") && (text.size() < kSmall || !contains(text, "<script"))) return false;
    return page.skipPast("local_files", limits::kJsonPartBytes) &&
           page.skipPast(kPageKey, limits::kJsonPartBytes) && page.skipPast("\"", kSniffedBytes);
}

bool Unwrapped::unwrap() {
    Input& outer = input();
    start_ = outer.peek(kSniffedBytes).substr(0, kSniffedBytes);
    if (startsArchive(start_)) return false; // A tar file starts with a name, which may look like anything.
    if (const auto packing = packingOf(start_)) {
        layers_.emplace_back(unpackingSource(*packing, outer, faults_), outer);
    } else if (start_.starts_with("\xFF\xFE") || start_.starts_with("\xFE\xFF")) {
        layers_.emplace_back(utf16Source(outer), outer);
    } else if (trimmed(withoutByteOrderMark(start_)).starts_with('<') && importerFor(start_) == nullptr &&
               findSnapshotIn(outer)) {
        page_ = &outer;
        layers_.emplace_back(base64Source(outer), outer);
    } else {
        return false;
    }
    return true;
}

void Unwrapped::finish(Unread& unread) {
    unread.addTrailingBytes(input().skipRest());
    unread.addTrailingBytes(faults_.strayBytes);
    holdsMore_ = page_ != nullptr && page_->skipPast(kPageKey, limits::kJsonPartBytes);
}

} // namespace vramscope
