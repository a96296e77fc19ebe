#include "core/formats/messages/log_scanner.h"

#include <map>

#include "core/formats/io/limits.h"
#include "core/torch/tracebacks.h"

namespace vramscope::messages {
namespace {

/// A longer line, such as a progress bar's, is taken in pieces.
constexpr std::size_t kLinePiece = 16 << 10;
/// Of a message, with the lines of other ranks between its own.
constexpr std::size_t kLongestMessage = 64 << 10;
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

/// In a log of JSON lines, the frame's quotes are escaped, and other fields follow it.
std::string frameTextIn(std::string_view line) {
    if (const std::size_t plain = line.find("File \""); plain != std::string_view::npos)
        return std::string(trimmed(line.substr(plain)));
    const std::size_t start = line.find(R"(File \")");
    if (start == std::string_view::npos) return {};
    std::string text(line.substr(start, line.find_first_of("\\\"", line.find(", in ", start)) - start));
    std::erase(text, '\\');
    return text;
}

/// Whether a traceback above it is of another exception than any later message.
bool endsOtherTraceback(std::string_view line) {
    return findMarker(line, 0) == std::string_view::npos &&
           (contains(line, "Error: ") || contains(line, "Exception: ") || contains(line, "above exception"));
}

class LogScanner {
public:
    LogScanner(Input& input, Symbols& symbols, Unread& unread)
        : input_(input), symbols_(symbols), unread_(unread) {}

    std::vector<Sighting> run() {
        constexpr std::size_t kLongestMarker = 32;
        for (std::string_view text; !(text = input_.peek(kLinePiece + kLongestMessage)).empty();) {
            const std::size_t lineEnd = text.substr(0, kLinePiece).find('\n');
            const std::size_t size =
                lineEnd != std::string_view::npos ? lineEnd + 1 : std::min(text.size(), kLinePiece);
            // A marker may lie across the end of a piece.
            const std::string_view line =
                text.substr(0, lineEnd != std::string_view::npos ? size : size + kLongestMarker);
            if (contains(line, kNoBreakSpace)) {
                readLineWithPlainSpaces(line, size, text);
            } else {
                readLine(line, size, text);
            }
            line_ += lineEnd != std::string_view::npos ? 1 : 0;
            input_.skip(size);
        }
        return std::move(sightings_);
    }

private:
    struct Frame {
        std::string file, function;
        std::int32_t line;
    };
    struct Traceback {
        std::vector<Frame> frames;
        int linesSinceFrame = 0;
        bool isTangled = false; // With that of a process whose lines look the same.
    };

    /// Reads the messages that start in its first `size` bytes. They may go on in `text`, which starts with
    /// it.
    void readLine(std::string_view line, std::size_t size, std::string_view text) {
        followTraceback(line);
        for (std::size_t at = findMarker(line, 0); at < size; at = findMarker(line, at + 1))
            readMessage(line.substr(0, at), text.substr(at, kLongestMessage));
    }

    /// Text that was copied from a web page or a chat has no-break spaces.
    void readLineWithPlainSpaces(std::string_view line, std::size_t size, std::string_view text) {
        std::string plain;
        std::size_t plainSize = 0;
        for (std::size_t at = 0; at < line.size(); ++at) {
            const bool isSpace = line.substr(at).starts_with(kNoBreakSpace);
            plainSize += at < size ? 1 : 0;
            plain += isSpace ? ' ' : line[at];
            at += isSpace ? 1 : 0;
        }
        const std::size_t lineSize = plain.size();
        if (findMarker(plain, 0) < plainSize) plain += text.substr(line.size(), kLongestMessage);
        readLine(std::string_view(plain).substr(0, lineSize), plainSize, plain);
    }

    void followTraceback(std::string_view line) {
        // A frame has its source and a row of carets under it, or several lines of a long statement.
        constexpr int kMostLinesOfFrame = 8;
        constexpr std::size_t kMostFrames = 1000;
        if (contains(line, "Traceback (most recent call last)")) {
            const auto [entry, isNew] = tracebacks_.try_emplace(writerOf(line));
            entry->second = {.isTangled = !isNew};
            return limits::checkCount(tracebacks_.size(), limits::kReports, "tracebacks at once");
        }
        const auto open = tracebacks_.empty() ? tracebacks_.end() : tracebacks_.find(writerOf(line));
        if (open == tracebacks_.end()) return;
        Traceback& traceback = open->second;
        const std::string text = frameTextIn(line);
        const auto frame = parseTracebackLine(text);
        if (frame && traceback.frames.size() < kMostFrames) {
            traceback.frames.push_back({validUtf8(frame->file), validUtf8(frame->function), frame->line});
            traceback.linesSinceFrame = 0;
            limits::checkHeld(held_ += sizeof(Frame) + line.size(), input_);
        } else if (frame || endsOtherTraceback(line) || ++traceback.linesSinceFrame > kMostLinesOfFrame) {
            tracebacks_.erase(open);
        }
    }

    void readMessage(std::string_view before, std::string_view text) {
        before.remove_prefix(before.rfind('\r') + 1); // A progress bar's.
        std::optional<Message> message = parseMessage(before, gatherMessage(before, text));
        if (!message) {
            if (sightings_.empty() || sightings_.back().message.report.line != line_)
                unread_.add("other mention", startsSummary(text) ? "memory summary" : "out of memory");
            return;
        }
        limits::checkCount(sightings_.size() + 1, limits::kReports, "messages about memory");
        message->report.line = line_;
        Sighting& sighting = sightings_.emplace_back(Sighting{*message, writerOf(before)});
        const auto traceback = tracebacks_.extract(sighting.writer);
        if (!traceback || traceback.mapped().isTangled || message->report.kind == ReportKind::Summary) return;
        for (const Frame& frame : traceback.mapped().frames)
            sighting.stack = symbols_.stack(
                {sighting.stack, symbols_.string(frame.file), symbols_.string(frame.function), frame.line});
    }

    Input& input_;
    Symbols& symbols_;
    Unread& unread_;
    std::int64_t line_ = 1;
    std::uint64_t held_ = 0;
    std::map<Writer, Traceback> tracebacks_; // Those still open.
    std::vector<Sighting> sightings_;
};

} // namespace

std::vector<Sighting> scanLog(Input& input, Symbols& symbols, Unread& unread) {
    return LogScanner(input, symbols, unread).run();
}

} // namespace vramscope::messages
