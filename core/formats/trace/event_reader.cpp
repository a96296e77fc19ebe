#include "core/formats/trace/event_reader.h"

#include <atomic>
#include <mutex>

#include "core/base/worker_pool.h"
#include "core/formats/io/limits.h"
#include "core/formats/json/repair.h"
#include "core/formats/json/scanning.h"
#include "core/formats/trace/collector.h"
#include "core/formats/trace/event_decoder.h"

namespace vramscope::trace {
namespace {

/// The position of the comma in the last `}, {"`.
std::optional<std::size_t> lastGap(std::string_view text) {
    for (std::size_t at = text.rfind('}'); at != std::string_view::npos && at > 0;
         at = text.rfind('}', at - 1)) {
        const std::size_t comma = json::skipSpaces(text, at + 1);
        if (!json::hasAt(text, comma, ',')) continue;
        const std::size_t brace = json::skipSpaces(text, comma + 1);
        if (json::hasAt(text, brace, '{') && json::hasAt(text, json::skipSpaces(text, brace + 1), '"'))
            return comma;
    }
    return std::nullopt;
}

/// The file is read on one thread, which can keep about this many workers busy.
constexpr unsigned kMostWorkers = 8;

struct Piece {
    std::vector<char> buffer; // A bracket, the text, and room for padding.
    std::size_t size = 0;
    std::size_t number = 0;
    bool endsAtGap = false;
    bool isLast = false;

    std::string_view text() const { return {buffer.data() + 1, size}; }
};

struct Decoded {
    Batch* batch = nullptr;
    json::Repaired repaired;
    std::exception_ptr failure;
};

/// Does not throw, because a piece that starts inside a string may fail in any way, and is then never used.
Decoded repairAndDecode(EventDecoder& decoder, std::string_view text, bool isLast) {
    Decoded decoded;
    try {
        decoded.repaired = json::repairElements(text, json::Elements::Objects, isLast);
        std::string& json = decoded.repaired.json;
        const std::size_t size = json.size();
        decoded.batch = decoder.decode({json.append(EventDecoder::kPadding, ' ').data(), size});
        if (decoded.batch == nullptr)
            throw Unreadable("holds JSON that is broken beyond repair. Export the trace again.");
    } catch (const std::exception&) {
        decoded.failure = std::current_exception();
    }
    return decoded;
}

Decoded decode(EventDecoder& decoder, Piece& piece) {
    if (piece.endsAtGap) {
        piece.buffer[0] = '[';
        piece.buffer[piece.size] = ']';
        Batch* batch = decoder.decode({piece.buffer.data(), piece.size + 1});
        piece.buffer[piece.size] = ',';
        if (batch != nullptr) return {batch, {.used = piece.size}};
    }
    return repairAndDecode(decoder, piece.text(), piece.isLast);
}

class EventReader {
public:
    EventReader(Input& input, bool mustBeTrace, Trace& trace, Symbols& symbols, json::Repairs& repairs,
                std::size_t pieceBytes)
        : input_(input),
          mustBeTrace_(mustBeTrace),
          trace_(trace),
          symbols_(symbols),
          collector_(trace),
          repairs_(repairs),
          pieceBytes_(pieceBytes) {}

    std::optional<std::string> run() {
        {
            const unsigned workers =
                input_.peek(pieceBytes_).size() < pieceBytes_ ? 1 : std::min(usableCores(), kMostWorkers);
            WorkerPool helpers(workers - 1);
            for (unsigned i = 1; i < workers; ++i) helpers.run([this] { work(); });
            work();
        }
        if (failure_) std::rethrow_exception(failure_);
        return isClosed_ ? std::optional(std::move(rest_)) : std::nullopt;
    }

private:
    static constexpr std::size_t kStopped = SIZE_MAX;

    void work() {
        try {
            EventDecoder decoder;
            Piece piece{std::vector<char>(1 + 2 * pieceBytes_ + EventDecoder::kPadding)};
            while (take(piece)) {
                Decoded decoded = decode(decoder, piece);
                std::size_t turn = 0;
                while ((turn = turn_) != piece.number && turn != kStopped) turn_.wait(turn);
                if (turn == kStopped) return;
                commit(decoder, piece, decoded);
                turn_.compare_exchange_strong(turn, turn + 1);
                turn_.notify_all();
            }
        } catch (const std::exception&) {
            if (turn_.exchange(kStopped) != kStopped) failure_ = std::current_exception();
            turn_.notify_all();
        }
    }

    bool take(Piece& piece) {
        const std::lock_guard lock(inputMutex_);
        if (std::exchange(isAtEnd_, true)) return false; // It stays set if reading throws.
        char* text = piece.buffer.data() + 1;
        const std::size_t carried = carry_.copy(text, carry_.size());
        const std::size_t count = input_.readFully(text + carried, pieceBytes_);
        piece.size = carried + count;
        piece.number = piecesTaken_++;
        piece.isLast = isAtEnd_ = count < pieceBytes_;
        // After a crash, a file system may pad what was written with zeros.
        if (piece.text().ends_with(std::string_view("\0\0\0\0", 4)))
            piece.size = piece.text().find_last_not_of('\0') + 1;
        const auto gap = piece.isLast ? std::nullopt : lastGap(piece.text());
        piece.endsAtGap = gap && piece.size - *gap <= pieceBytes_;
        carry_ = piece.endsAtGap ? piece.text().substr(*gap + 1) : "";
        piece.size -= carry_.size();
        return true;
    }

    /// Adds a piece's events to the trace. It is called for one piece at a time, in order.
    void commit(EventDecoder& decoder, const Piece& piece, const Decoded& decoded) {
        if (isClosed_ || !rest_.empty()) {
            rest_ += piece.text();
            // Waiting until the unfinished text has doubled keeps a long event from being read over and over.
            if (!isClosed_ && (piece.isLast || rest_.size() >= std::min(retryAt_, limits::kJsonPartBytes))) {
                const std::string text = std::move(rest_);
                accept(repairAndDecode(decoder, text, piece.isLast), text);
            }
        } else {
            accept(decoded, piece.text());
        }
        limits::checkSize(rest_.size(), limits::kJsonPartBytes, isClosed_ ? "metadata" : "an event");
    }

    void accept(const Decoded& decoded, std::string_view text) {
        if (decoded.failure) std::rethrow_exception(decoded.failure);
        strings_.assign(1, {});
        for (const std::string_view each : decoded.batch->strings) strings_.push_back(symbols_.string(each));
        decoded.batch->trace.forEachString([this](StringId& id) { id = strings_[id.raw()]; });
        collector_.add(decoded.batch->trace);
        limits::checkHeld(collector_.bytes(), input_);
        repairs_ += decoded.repaired.repairs;
        isClosed_ = decoded.repaired.isClosed;
        rest_ = text.substr(decoded.repaired.used);
        retryAt_ = 2 * rest_.size();
        if (mustBeTrace_ && trace_.tally.events == 0 && decoded.repaired.used > EventDecoder::kPadding)
            throw ForeignFile("seems to be JSON, but its objects are not trace events");
    }

    Input& input_;
    bool mustBeTrace_;
    Trace& trace_;
    Symbols& symbols_;
    Collector collector_;
    std::vector<StringId> strings_; // Of the current batch, by StringId::raw().
    json::Repairs& repairs_;
    std::size_t pieceBytes_;

    std::mutex inputMutex_;
    std::string carry_; // What followed the last cut.
    std::size_t piecesTaken_ = 0;
    bool isAtEnd_ = false;

    std::atomic<std::size_t> turn_ = 0; // The piece whose worker may commit.
    std::exception_ptr failure_;
    std::string rest_; // An unfinished event, or all that follows the array.
    std::size_t retryAt_ = 0;
    bool isClosed_ = false;
};

} // namespace

std::optional<std::string> readEvents(Input& input, bool mustBeTrace, Trace& trace, Symbols& symbols,
                                      json::Repairs& repairs, std::size_t pieceBytes) {
    // Large pieces save waiting for turns, but a short file would not repay their buffers.
    constexpr std::uint64_t kFewestBytes = 128 << 10, kFewestPieces = 64;
    pieceBytes = std::min(pieceBytes, std::max(kFewestBytes, input.remaining().value_or(0) / kFewestPieces));
    return EventReader(input, mustBeTrace, trace, symbols, repairs, pieceBytes).run();
}

} // namespace vramscope::trace
