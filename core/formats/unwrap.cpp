#include "core/formats/unwrap.h"

#include "core/formats/io/limits.h"

namespace vramscope {
namespace {

constexpr std::string_view kPageKey = "\"base64\"";

std::string describeForeign(std::string_view start) {
    using namespace std::string_view_literals;
    constexpr std::array<std::pair<std::string_view, const char*>, 11> kSignatures{{
        {"\x28\xB5\x2F\xFD", "packed with zstd; unpack it first"},
        {"\xFD"
         "7zXZ",
         "packed with xz; unpack it first"},
        {"BZh", "packed with bzip2; unpack it first"},
        {"\x89PNG", "a PNG image"},
        {"\x93NUMPY", "a NumPy array"},
        {"\x7F"
         "ELF",
         "a program or library"},
        {"GGUF", "a model checkpoint"},
        {"%PDF", "a PDF document"},
        {"SQLite format 3\0"sv, "an SQLite database, such as an export from Nsight Systems"},
        {"NVIDIA Tegra Profiler", "a report from Nsight Systems"},
        {"version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
    }};
    if (trimmed(start).empty()) return "is empty";
    if (trimmed(start).starts_with('[')) return "seems to be JSON, but holds no trace events";
    for (const auto& [signature, what] : kSignatures) {
        if (start.starts_with(signature)) return std::string("seems to be ") + what;
    }
    if (start.starts_with("PK\x03\x04")) {
        return contains(start, "data.pkl") ? "seems to be a model checkpoint from torch.save"
               : contains(start, "[Content_Types].xml")
                   ? "seems to be a spreadsheet or an office document; save a table as CSV"
                   : "seems to be a zip archive; unpack it first";
    }
    if (start.size() > 262 && start.substr(257, 5) == "ustar")
        return "seems to be a tar archive; unpack it first";
    if (start.size() > 9 && start[7] == '\0' && start.substr(8, 2) == "{\"")
        return "seems to be a model checkpoint in safetensors";
    return contains(start, "\0"sv) ? "seems to be binary data of an unknown kind, or its start is damaged"
                                   : "seems to be text of another kind";
}

} // namespace

Unwrapped::Unwrapped(std::unique_ptr<ByteSource> source) {
    layers_.emplace_back(std::move(source));
    try {
        while (unwrap()) {
            if (layers_.size() > limits::kWrappings + 1)
                limits::refuse("is packed more than " + std::to_string(limits::kWrappings) + " times over");
        }
        importer_ = importerFor(start());
        if (importer_ == nullptr) throw ForeignFile(describeForeign(withoutByteOrderMark(start())));
    } catch (const ForeignFile&) {
        damage_.refuseIfAny();
        throw;
    }
}

bool Unwrapped::unwrap() {
    Input& outer = input();
    const std::string_view start = this->start();
    const std::string_view text = trimmed(withoutByteOrderMark(start));
    if (start.starts_with("\x1F\x8B")) {
        layers_.emplace_back(gzipSource(outer, layers_.front(), damage_));
    } else if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
        layers_.emplace_back(utf16Source(outer));
    } else if (text.starts_with('<') && importerFor(start) == nullptr) {
        // torch.cuda._memory_viz.trace_plot: local_files = [{"name": "snapshot.pickle", "base64": "..."}]
        if (!outer.skipPast("local_files", limits::kJsonPartBytes) ||
            !outer.skipPast(kPageKey, limits::kJsonPartBytes) || !outer.skipPast("\"", kSniffedBytes))
            throw ForeignFile("seems to be a web page, with no snapshot in it");
        page_ = &outer;
        layers_.emplace_back(base64Source(outer));
    } else {
        return false;
    }
    return true;
}

void Unwrapped::finish() {
    if (!isPacked()) return;
    for (Input& rest = input(); !rest.peek(1).empty();) rest.skip(rest.peek(0).size());
    holdsMore_ = page_ != nullptr && page_->skipPast(kPageKey, limits::kJsonPartBytes);
}

} // namespace vramscope
