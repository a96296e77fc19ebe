#include "core/formats/messages/log_lines.h"

#include <array>
#include <charconv>
#include <optional>

#include "core/base/text.h"

namespace vramscope::messages {
namespace {

/// A prefix is no longer than this.
constexpr std::size_t kLongestPrefix = 256;

std::optional<std::uint32_t> numberBefore(std::string_view text, std::string_view ending) {
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && text.substr(end - text.data()).starts_with(ending) ? std::optional(number)
                                                                                      : std::nullopt;
}

/// How much of the line's start is like that of `first`, apart from its numbers. It ends with a whole word.
std::size_t sharedPrefixOf(std::string_view line, std::string_view first) {
    constexpr const char* kDigits = "0123456789";
    const auto pastDigits = [](std::string_view text, std::size_t at) {
        return std::min(text.find_first_not_of(kDigits, at), text.size());
    };
    std::size_t shared = 0;
    for (std::size_t at = 0, other = 0; at < line.size() && other < first.size();) {
        if (pastDigits(line, at) > at && pastDigits(first, other) > other) {
            at = pastDigits(line, at);
            other = pastDigits(first, other);
        } else if (line[at++] != first[other++]) {
            break;
        } else if (contains(" \t:])\"", line.substr(at - 1, 1))) {
            shared = at;
        }
    }
    return shared;
}

} // namespace

std::string Writer::name() const {
    constexpr std::array kNames{"unknown rank", "pid ", "task ", "local rank ", "rank "};
    return kNames[static_cast<std::size_t>(kind)] + (kind == Kind::Unknown ? "" : std::to_string(number));
}

Writer writerOf(std::string_view line) {
    struct Label {
        std::string_view opening, ending;
        Writer::Kind kind;
    };
    // torch.distributed's, torchrun's, and those of Ray and vLLM.
    constexpr std::array kLabels{
        Label{"[rank", "]", Writer::Kind::Rank}, Label{"[default", "]:", Writer::Kind::LocalRank},
        Label{"pid=", ")", Writer::Kind::Pid}, Label{"pid=", ", ip=", Writer::Kind::Pid}};
    for (const auto& [opening, ending, kind] : kLabels) {
        // The first can follow a progress bar.
        const std::size_t at =
            (kind == Writer::Kind::Rank ? line : line.substr(0, kLongestPrefix)).find(opening);
        if (at == std::string_view::npos) continue;
        if (const auto number = numberBefore(line.substr(at + opening.size()), ending))
            return {kind, *number};
    }
    const auto task = numberBefore(line.substr(std::min(line.find_first_not_of(' '), line.size())), ": ");
    return task ? Writer{Writer::Kind::Task, *task} : Writer(); // Of srun --label.
}

std::string gatherMessage(std::string_view before, std::string_view text) {
    // Of a summary's part that is read, or an error that lists hundreds of processes.
    constexpr std::size_t kMostLines = 64, kMostBytes = 16 << 10;
    const Writer own = writerOf(before);
    std::string message;
    for (std::size_t count = 0; !text.empty() && count < kMostLines && message.size() < kMostBytes;) {
        std::string_view line =
            text.substr(0, std::min(text.substr(0, kMostBytes).find('\n'), kMostBytes - 1) + 1);
        text.remove_prefix(line.size());
        if (count > 0) {
            const Writer writer = own.kind == Writer::Kind::Unknown ? own : writerOf(line);
            if (writer.kind == own.kind && writer != own) continue;
            line.remove_prefix(sharedPrefixOf(line, before.substr(0, kLongestPrefix)));
        }
        message += line;
        ++count;
    }
    return message;
}

} // namespace vramscope::messages
