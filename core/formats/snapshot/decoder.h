#pragma once

#include "core/formats/pickle/parser.h"
#include "core/formats/snapshot/snapshot.h"
#include "core/ingest/symbols.h"

namespace vramscope::snapshot {

/// Folds frames, stacks and events as the pickle is parsed, and then reads the rest from its root.
class Decoder : public pickle::Folder {
public:
    Decoder(Symbols& symbols, Unread& unread);

    /// The document that the parser fills.
    pickle::Document& document() { return document_; }
    pickle::Record fold(pickle::Items items) override;
    bool foldInto(pickle::Value list, pickle::Items items) override;

    bool isSnapshot(pickle::Value root) const;
    /// Throws Unreadable. `fileBytes` bounds what shared values can unfold to.
    Snapshot finish(pickle::Value root, std::uint64_t fileBytes);

private:
    enum class RecordKind { Frame, Stack, Event, History, Pool, Count };
    /// Where a dict with these keys has the values that we read.
    struct Layout {
        void learn(pickle::Items items);

        std::vector<pickle::Value> keys;
        std::array<std::size_t, 12> places{}; // Among its items, or 0.
        bool hasOthers = false;
    };
    struct Fields;

    static Fields fieldsOf(pickle::Items items, Layout& latest);
    static pickle::Record makeRecord(RecordKind kind, std::size_t index);
    /// kNoRecord for a value of another kind.
    std::size_t indexOf(pickle::Value value, RecordKind kind);
    std::size_t foldLate(pickle::Value value, RecordKind kind);
    StackId addStack(pickle::Value frames);
    StackId addForwardStack(pickle::Value forwardLines, StackId own);
    void countOtherKeys(const Fields& fields, std::string_view noun);
    std::size_t addFrame(const Fields& fields);
    std::size_t addEvent(const Fields& fields);
    StringId stringOf(pickle::Value text);
    StackId stackOf(pickle::Value frames);
    StackId stackOf(pickle::Value frames, pickle::Value forwardLines);
    std::uint16_t streamOf(pickle::Value stream);
    std::uint16_t otherStreamOf(std::uint64_t handle);
    std::uint16_t poolOf(pickle::Value pair);
    std::int64_t bytesOf(pickle::Value size, const char* what) const;
    void spend(std::uint64_t items);
    pickle::Items take(pickle::Value list);
    void extendHistory(std::vector<Run>& runs, pickle::Items events);
    void addSegment(pickle::Value segment, bool isPinned);
    void addBlock(Device& device, pickle::Value block, MemoryEvent place);
    /// `next` is the first of the events that no earlier history has.
    void addHistory(std::int64_t device, pickle::Value trace, std::size_t& next);
    void addHistories(pickle::Value root);
    void addAnnotations(pickle::Value annotations);

    Symbols& symbols_;
    Unread& unread_;
    std::map<std::pair<std::string_view, std::int64_t>, std::int64_t> otherKeys_; // By noun and string.
    pickle::Document document_;
    Snapshot snapshot_;
    Layout layout_;                 // Of the latest dict.
    std::vector<StringId> strings_; // By the document's number for each.
    std::vector<StackNode> frames_;
    std::vector<std::vector<Run>> histories_;
    HashMap<std::pair<std::uint64_t, std::int32_t>, std::size_t> frameIndexes_;
    std::vector<std::pair<std::size_t, StackId>> lastStack_; // Its frames and nodes, outermost first.
    HashMap<std::uint64_t, std::uint16_t> streamIndexes_;
    HashMap<std::pair<std::uint64_t, std::int64_t>, std::uint16_t> poolNumbers_;
    std::uint64_t itemsLeft_ = 0;
};

} // namespace vramscope::snapshot
